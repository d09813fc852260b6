#include "backends/cpu/emulation.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "backends/cpu/threads.h"
#include "backends/cpu/translate.h"
#include "backends/toolchain.h"
#include "base/hash.h"
#include "base/text.h"

/* The files of cuda/, up to a NULL name. */
extern const gb_source_file gb_emulation_headers[];

/* Kernels pun types freely, and no math function sets errno or traps on a GPU. A frame may take
 * half a fiber's stack. */
#define CODE_OPTIONS                                                                               \
    "-std=c++20 -O3 -march=native -fPIC -fvisibility=hidden -fno-strict-aliasing -fno-math-errno " \
    "-fno-trapping-math -fno-gnu-unique -fcf-protection=none -fno-stack-protector "

enum {
    /* Waking another thread pays off from about this many CUDA threads. */
    GRAIN = 1024
};

static const char *compiler(void)
{
    const char *chosen = getenv("GPUBRIDGE_CXX");
    return gb_text_is_set(chosen) ? chosen : "g++";
}

void gb_emulation_probe(gb_device_facts *facts)
{
    gb_vec version = {0};
    gb_status status =
        gb_tool_run((const char *[]){compiler(), "-dumpfullversion", NULL}, &version);
    facts->runs_cuda = status == GB_OK && version.size && strtol(version.data, NULL, 10) >= 12;
    if (facts->runs_cuda) {
        gb_hash headers = {0};
        for (const gb_source_file *file = gb_emulation_headers; file->name; file++)
            headers = gb_hash_more(headers, file->content.data, file->content.size);
        snprintf(facts->toolchain, sizeof facts->toolchain, "%.16s g++ %.16s %s",
                 gb_hash_show(headers).text, gb_text_trim(version.data), facts->name);
        size_t used = strlen(facts->capabilities);
        gb_text_copy(facts->capabilities + used, sizeof facts->capabilities - used, " cuda");
    } else {
        snprintf(facts->lacks, sizeof facts->lacks,
                 "CUDA C on the CPU needs the C++ compiler g++, 12 or later, and %.40s %s",
                 compiler(), status == GB_NOT_FOUND ? "is not installed" : "is not that");
    }
    gb_vec_free(&version);
}

/* Of the kernel's options only the macros mean anything here. */
static void add_macros(gb_workshop *shop, const char *options)
{
    gb_workshop all = {0};
    gb_workshop_words(&all, options);
    shop->failed |= all.failed;
    for (size_t i = 0; i < all.word_count; i++) {
        const char *word = all.words[i];
        if (gb_text_after(word, "-D") || gb_text_after(word, "-U") ||
            (i && gb_text_has_word("-D -U", all.words[i - 1])))
            gb_workshop_word(shop, word);
    }
    gb_workshop_close(&all);
}

static gb_status run_compiler(gb_workshop *shop, const gb_source *source, const char *input,
                              gb_vec *text, const char *output, gb_vec *log, gb_error *err)
{
    GB_TRY(text->failed ? gb_out_of_memory(err)
                        : gb_workshop_write(shop, input, (gb_bytes){text->data, text->size}, err));
    gb_workshop_words(shop, CODE_OPTIONS "-o");
    gb_workshop_word(shop, gb_workshop_path(shop, output));
    gb_workshop_word(shop, gb_workshop_path(shop, input));
    GB_TRY(gb_workshop_run(shop, source, log, err));
    gb_vec_clear(text);
    return gb_file_read(gb_workshop_path(shop, output), GB_GIB, text, err);
}

static gb_status compile(gb_workshop *shop, const gb_source *source, gb_vec *text, gb_vec *binary,
                         gb_vec *log, gb_error *err)
{
    GB_TRY(gb_workshop_open(shop, err));
    for (const gb_source_file *file = gb_emulation_headers; file->name; file++)
        GB_TRY(gb_workshop_write(shop, file->name, file->content, err));
    gb_translate_before(source, text);
    gb_workshop_word(shop, compiler());
    add_macros(shop, source->implementation->options);
    gb_workshop_words(shop, "-E -ftrack-macro-expansion=0 -include");
    gb_workshop_word(shop, gb_workshop_path(shop, "prelude.hpp"));
    GB_TRY(run_compiler(shop, source, "kernel.cpp", text, "whole.ii", log, err));

    GB_TRY(gb_translate_after(source, text->data, binary, err));
    gb_workshop_word(shop, compiler());
    gb_workshop_words(shop, "-shared -s -Wl,-z,defs -Wno-return-type -Wno-narrowing -Wno-volatile "
                            "-Wno-attributes -Werror=frame-larger-than=131072 "
                            "-fno-diagnostics-show-caret");
    return run_compiler(shop, source, "kernel.ii", binary, "kernel.so", log, err);
}

gb_status gb_emulation_compile(gb_device *device, const gb_source *source, gb_vec *binary,
                               gb_vec *log, gb_error *err)
{
    (void)device;
    gb_workshop shop = {0};
    gb_vec text = {0};
    gb_status status = compile(&shop, source, &text, binary, log, err);
    gb_vec_free(&text);
    gb_workshop_close(&shop);
    return status;
}

static bool is_of_kind(gb_type type, char kind)
{
    return kind == '?' || (kind == 'i') == gb_type_is_integer(type) ||
           (kind == 'i' && (type == GB_F16 || type == GB_BF16));
}

static bool suits(const gb_emulated_param *found, const gb_param *param, size_t value_size)
{
    if (value_size)
        return found->kind != 'p' && found->size == value_size &&
               (param->passing != GB_PASS_PLAIN || is_of_kind(param->type, found->kind));
    bool is_raw =
        found->element_size == 1 || (param->type == GB_U8 && param->loose) ||
        (param->use == GB_USE_SCRATCH && found->element_size == gb_type_size(param->type));
    return found->kind == 'p' && (is_raw || (found->element_size == gb_type_size(param->type) &&
                                             is_of_kind(param->type, found->element_kind)));
}

static gb_status check_params(const gb_emulated_kernel *kernel, const gb_source *source,
                              gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    if (kernel->param_count != impl->formal_count)
        return gb_wrong_param_count(source, kernel->param_count, err);
    for (unsigned i = 0; i < kernel->param_count; i++) {
        const gb_emulated_param *found = &kernel->params[i];
        if (suits(found, &source->descriptor->params[impl->formals[i].first],
                  impl->formals[i].size))
            continue;
        bool points = found->kind == 'p';
        char kind = (char)(points ? found->element_kind : found->kind);
        char words[64] = "a pointer";
        if (!points || kind != '?')
            snprintf(words, sizeof words, "%s%s of %zu bytes", points ? "a pointer to " : "",
                     kind == 'i'   ? "an integer"
                     : kind == 'r' ? "a real"
                                   : "a value",
                     points ? found->element_size : found->size);
        return gb_wrong_param(source, i, words, err);
    }
    return GB_OK;
}

gb_status gb_emulation_load(gb_emulation *emulation, const gb_source *source, gb_bytes binary,
                            gb_error *err)
{
    GB_TRY(gb_library_open(&emulation->library,
                           (gb_source_file){source->implementation->source.name, binary}, err));
    const gb_emulated_kernel *const *kernel = dlsym(emulation->library.handle, "gb_kernel");
    emulation->symbols = dlsym(emulation->library.handle, "gb_symbols");
    if (!kernel || !emulation->symbols)
        return gb_fail(err, GB_INTERNAL, "the compiled kernel exports nothing");
    emulation->kernel = *kernel;
    return check_params(*kernel, source, err);
}

/* Only the pages that fibers touch take memory. */
static char *fiber_stacks(void)
{
    static _Thread_local char *stacks;
    size_t size = (size_t)GB_MOST_BLOCK_THREADS * GB_FIBER_STACK;
    if (stacks)
        return stacks;
    void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    madvise(mapped, size, MADV_NOHUGEPAGE);
    return stacks = mapped;
}

static gb_status fill_symbols(const gb_emulated_symbol *symbol, const gb_launch *launch,
                              gb_error *err)
{
    for (unsigned i = 0; i < launch->descriptor->param_count; i++) {
        if (launch->descriptor->params[i].passing != GB_PASS_SYMBOL)
            continue;
        GB_TRY(gb_check_symbol(launch, i, symbol->size, err));
        memset(symbol->address, 0, symbol->size);
        if (launch->args[i].range.size)
            memcpy(symbol->address, launch->args[i].range.host, launch->args[i].range.size);
        symbol++;
    }
    return GB_OK;
}

gb_status gb_emulation_run(const gb_emulation *emulation, const gb_launch *launch, gb_error *err)
{
    const gb_implementation *impl = launch->implementation;
    uint64_t rooms[GB_MAX_PARAMS];
    const void *args[GB_MAX_PARAMS];
    for (unsigned i = 0; i < impl->formal_count; i++) {
        const gb_formal *formal = &impl->formals[i];
        args[i] = formal->size ? gb_formal_value(launch, formal, &rooms[formal->first])
                               : &launch->args[formal->first].range.host;
    }
    gb_emulated_launch job = {.args = args, .stacks = fiber_stacks};
    GB_TRY(gb_cuda_dimensions(&launch->geometry, GB_MOST_DYNAMIC_SHARED, job.grid, job.block, err));
    GB_TRY(fill_symbols(emulation->symbols, launch, err));
    gb_parallel_for((uint64_t)job.grid[0] * job.grid[1] * job.grid[2],
                    GRAIN / gb_shape_elements(launch->geometry.group, 3), emulation->kernel->run,
                    &job);
    return GB_OK;
}
