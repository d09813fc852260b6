#include "backends/cpu/translate.h"

#include "backends/toolchain.h"

#define TOOLKIT_HEADERS                                                                            \
    "cuda* cub thrust cublas* curand* cufft* cusparse* cusolver* cudnn* mma cooperative_groups "   \
    "device_launch_parameters device_functions device_atomic_functions vector_types "              \
    "vector_functions math_constants math_functions sm_* nvtx* nvrtc nccl"

#define BARRIERS                                                                                   \
    "__syncthreads* __syncwarp __activemask __shfl* __ballot_sync __any_sync __all_sync "          \
    "__match_* "                                                                                   \
    "__reduce_* this_thread_block thread_block* tiled_partition"

#define EXPORT "extern \"C\" __attribute__((visibility(\"default\"))) "

static void put(gb_vec *text, const char *piece)
{
    gb_vec_append(text, piece, strlen(piece));
}

static void put_span(gb_vec *text, const char *from, const char *to)
{
    gb_vec_append(text, from, (size_t)(to - from));
}

static bool includes_toolkit(gb_lexeme directive)
{
    gb_lexeme word = gb_lex_first(directive.at + 1);
    gb_lexeme bracket = gb_lex_next(word);
    return gb_lex_is(word, "include") && bracket.kind &&
           gb_lex_is_any(gb_lex_first(bracket.at + 1), TOOLKIT_HEADERS);
}

void gb_translate_before(const gb_source *source, gb_vec *text)
{
    const char *copied = source->text;
    for (gb_lexeme at = gb_lex_first(source->text); at.kind; at = gb_lex_next(at)) {
        if (at.kind == GB_LEX_DIRECTIVE && includes_toolkit(at)) {
            put_span(text, copied, at.at);
            copied = at.at + at.length;
        }
    }
    put(text, copied);
    put(text,
        "\n#line 1 \"entry\"\n" EXPORT "const gb_emulated_kernel *const gb_kernel = &gb::runner<&");
    put(text, source->implementation->entry);
    put(text,
        " >::kernel;\n#line 1 \"symbol\"\n" EXPORT "const gb_emulated_symbol gb_symbols[] = {");
    for (unsigned i = 0; i < source->descriptor->param_count; i++) {
        const char *name = source->descriptor->params[i].name;
        const char *pieces[] = {"{(void *)&", name, ", sizeof ", name, "},"};
        for (size_t k = 0;
             source->descriptor->params[i].passing == GB_PASS_SYMBOL && k < GB_COUNT(pieces); k++)
            put(text, pieces[k]);
    }
    put(text, "{}};\n");
}

static gb_status check_support(const gb_outline *outline, gb_error *err)
{
    static const char *const GPU_ONLY[][2] = {
        {"asm __asm __asm__", "inline PTX"},
        {"wmma nvcuda mma_sync", "tensor cores"},
        {"cub thrust cuda curand* cublas* cufft*", "a library of the toolkit"},
        {"this_grid grid_group this_cluster coalesced_threads", "a group beyond a block"},
        {"cudaDeviceSynchronize cudaLaunch*", "launches from a kernel"},
    };
    gb_lexeme use = {0};
    const char *what = NULL;
    for (size_t i = 0; i < GB_COUNT(GPU_ONLY) && !use.kind; i++) {
        use = gb_outline_find(outline, GPU_ONLY[i][0]);
        what = GPU_ONLY[i][1];
    }
    /* Such code counts on the lanes of a warp moving in step, and would be silently wrong. */
    if (!use.kind && gb_outline_find(outline, "__shared__").kind &&
        !gb_outline_find(outline, "__syncwarp __threadfence*").kind) {
        use = gb_outline_find(outline, "volatile");
        what = "shared memory without __syncwarp";
    }
    if (use.kind)
        return gb_fail(err, GB_UNIMPLEMENTED, "only a GPU can run %s ('%.*s' at %.*s:%u)", what,
                       (int)use.length, use.at, use.file_length, use.file, use.line);
    return GB_OK;
}

static gb_status no_such_kernel(const gb_outline *outline, const gb_source *source, gb_error *err)
{
    gb_status status =
        gb_fail(err, GB_INVALID_ARGUMENT, "%s has no kernel '%s'; set 'entry' to one of:",
                source->implementation->source.name, source->implementation->entry);
    for (size_t i = 0; i < outline->count; i++)
        if (outline->items[i].is_kernel)
            gb_error_append(err, " %.*s", (int)outline->items[i].name.length,
                            outline->items[i].name.at);
    return status;
}

typedef struct writer {
    gb_vec *text;
    const char *copied; /* the input is dealt with up to here */
} writer;

static void replace(writer *w, gb_lexeme lexeme, const char *with)
{
    put_span(w->text, w->copied, lexeme.at);
    put(w->text, with);
    w->copied = lexeme.at + lexeme.length;
}

/* Keeps the lines, and the markers that number them. */
static void erase(writer *w, gb_lexeme first, gb_lexeme last)
{
    for (gb_lexeme at = first; at.kind && at.at <= last.at; at = gb_lex_next(at))
        if (at.kind != GB_LEX_DIRECTIVE)
            replace(w, at, "");
}

static bool declares(gb_lexeme first, const char *word)
{
    for (; first.kind && !gb_lex_is_any(first, "; { }"); first = gb_lex_next(first))
        if (gb_lex_is(first, word))
            return true;
    return false;
}

/* A block runs on one thread, so what it shares is that thread's own. An `extern` array becomes a
 * reference to the block's dynamic memory. Returns the declaration's last token. */
static gb_lexeme put_shared(writer *w, gb_lexeme at, bool in_function)
{
    bool is_dynamic = declares(at, "extern");
    replace(w, (gb_lexeme){.at = at.at}, is_dynamic && in_function ? "" : "static thread_local ");
    for (gb_lexeme next; at.kind && !gb_lex_is(at, ";"); at = next) {
        next = gb_lex_next(at);
        if (gb_lex_is_any(at, "__shared__ __device__ extern static")) {
            replace(w, at, "");
        } else if (is_dynamic && at.kind == GB_LEX_NAME && gb_lex_is(next, "[")) {
            replace(w, at, "(&");
            gb_vec_append(w->text, at.at, at.length);
            put(w->text, ")");
        }
    }
    if (is_dynamic)
        replace(w, at, " = gb::dynamic_shared();");
    return at;
}

static void put_all(const gb_outline *outline, const char *preprocessed, gb_vec *text)
{
    writer w = {text, preprocessed};
    size_t next = 0;
    const char *function_end = preprocessed;
    bool starts_statement = true;
    for (gb_lexeme at = gb_lex_first(preprocessed); at.kind; at = gb_lex_next(at)) {
        if (at.is_system || at.kind == GB_LEX_DIRECTIVE)
            continue;
        while (next < outline->count &&
               (!outline->items[next].is_function || outline->items[next].body.at < at.at))
            next++;
        const gb_item *item = next < outline->count ? &outline->items[next] : NULL;
        if (item && at.at == item->start.at && gb_item_is_host_code(item) && !item->is_member) {
            erase(&w, at, item->end);
            at = item->end;
        } else if (item && at.at == item->body.at && !item->is_reached && !item->is_constexpr) {
            replace(&w, at, "{}");
            erase(&w, gb_lex_next(at), item->end);
            at = item->end;
        } else if (item && at.at == item->body.at) {
            function_end = item->end.at;
        } else if (starts_statement && declares(at, "__shared__")) {
            at = put_shared(&w, at, at.at < function_end);
        } else if (gb_lex_is_any(
                       at,
                       "__global__ __device__ __host__ __constant__ __managed__ __noinline__") &&
                   !gb_lex_is(gb_lex_next(at), ")")) {
            replace(&w, at, "");
        }
        if (!at.kind)
            break;
        starts_statement = gb_lex_is_any(at, "; { }");
    }
    put(text, w.copied);
}

static gb_status translate(const gb_source *source, const char *preprocessed, gb_outline *outline,
                           gb_vec *text, gb_error *err)
{
    GB_TRY(gb_outline_read(preprocessed, outline, err));
    if (!gb_outline_reach(outline, source->implementation->entry))
        return no_such_kernel(outline, source, err);
    GB_TRY(gb_cuda_check_outline(outline, source, err));
    GB_TRY(check_support(outline, err));
    put(text, "constexpr bool gb_has_barrier = ");
    put(text, gb_outline_find(outline, BARRIERS).kind ? "true;\n" : "false;\n");
    put_all(outline, preprocessed, text);
    return text->failed ? gb_out_of_memory(err) : GB_OK;
}

gb_status gb_translate_after(const gb_source *source, const char *preprocessed, gb_vec *text,
                             gb_error *err)
{
    gb_outline outline;
    gb_status status = translate(source, preprocessed, &outline, text, err);
    gb_outline_free(&outline);
    return status;
}
