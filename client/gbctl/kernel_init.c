/* gbctl kernel init: a signature tells types but not sizes, so the draft guesses that every array
 * is a vector of one length, and says so. */
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "client/gbctl/cli.h"
#include "descriptor/include.h"
#include "descriptor/kernel_file.h"
#include "descriptor/outline.h"
#include "proto/types.h"

typedef struct variable {
    gb_lexeme name, type_name;
    gb_type type; /* none for a struct, or for a name that is not known */
    unsigned lanes;
    bool is_pointer, is_const, is_local;
    gb_lexeme end; /* the mark after it */
} variable;

typedef struct drafter {
    const char *text;
    const gb_item *kernel;
    bool is_cuda;
    gb_lexeme length; /* the parameter that seems to be the arrays' length */
} drafter;

static bool same(gb_lexeme a, gb_lexeme b)
{
    return a.length == b.length && memcmp(a.at, b.at, a.length) == 0;
}

static bool know_type(gb_lexeme word, variable *v)
{
    static const struct {
        const char *names;
        gb_type type;
    } TYPES[] = {
        {"char int8_t", GB_I8},
        {"uchar uint8_t bool", GB_U8},
        {"short int16_t", GB_I16},
        {"ushort uint16_t", GB_U16},
        {"int int32_t", GB_I32},
        {"uint uint32_t", GB_U32},
        {"long longlong int64_t ptrdiff_t", GB_I64},
        {"ulong ulonglong uint64_t size_t", GB_U64},
        {"half __half", GB_F16},
        {"__nv_bfloat16 nv_bfloat16", GB_BF16},
        {"float", GB_F32},
        {"double", GB_F64},
    };
    gb_lexeme stem = word;
    while (gb_is_digit(stem.at[stem.length - 1]))
        stem.length--;
    for (size_t i = 0; i < GB_COUNT(TYPES); i++) {
        bool is_scalar = gb_lex_is_any(word, TYPES[i].names);
        if (!is_scalar && !gb_lex_is_any(stem, TYPES[i].names))
            continue;
        if (!v->type || !gb_lex_is(word, "int")) /* which may only round off "long int" */
            v->type = TYPES[i].type;
        v->lanes = is_scalar ? 1 : (unsigned)strtoul(stem.at + stem.length, NULL, 10);
        return true;
    }
    return false;
}

static variable read_variable(gb_lexeme at)
{
    variable v = {.name = gb_lex_first(""), .type_name = gb_lex_first(""), .lanes = 1};
    bool is_unsigned = false;
    for (; at.kind && !gb_lex_is_any(at, ", ) ; } ="); at = gb_lex_next(at)) {
        v.is_const |= !v.is_pointer && gb_lex_is_any(at, "const __constant constant");
        v.is_local |= gb_lex_is_any(at, "__local local");
        v.is_pointer |= gb_lex_is_any(at, "* [");
        is_unsigned |= gb_lex_is(at, "unsigned");
        if (gb_lex_is_any(at, "( [ <"))
            at = gb_lex_closing(at);
        else if (at.kind == GB_LEX_NAME && !know_type(at, &v) &&
                 !gb_lex_is_any(at, "const volatile struct unsigned signed restrict __* global "
                                    "local constant private static")) {
            v.type_name = v.name;
            v.name = at;
        }
    }
    if (is_unsigned && v.type <= GB_I64)
        v.type = v.type ? v.type + (GB_U8 - GB_I8) : GB_U32;
    v.end = at;
    return v;
}

/* Follows a template's parameter, a typedef or a macro, and finds a struct's opening brace. */
static gb_lexeme resolve(const drafter *d, variable *v)
{
    gb_lexeme previous = {0};
    gb_lexeme opening = {0};
    for (gb_lexeme at = gb_lex_first(d->text); at.kind && !v->type && v->type_name.kind;
         previous = at, at = gb_lex_next(at)) {
        gb_lexeme macro = at.kind == GB_LEX_DIRECTIVE ? gb_lex_next(gb_lex_first(at.at + 1)) : at;
        if (at.kind == GB_LEX_DIRECTIVE && same(macro, v->type_name) &&
            gb_lex_next(macro).kind == GB_LEX_NAME)
            know_type(gb_lex_next(macro), v);
        if (gb_lex_is(at, "typedef") && same(read_variable(gb_lex_next(at)).name, v->type_name))
            v->type = read_variable(gb_lex_next(at)).type;
        opening = gb_lex_is(at, "{") ? at : opening;
        if (!same(at, v->type_name) || !previous.kind)
            continue;
        if (gb_lex_is_any(previous, "typename class") && at.at > d->kernel->start.at)
            v->type = GB_F32;
        else if (gb_lex_is(gb_lex_next(at), "{"))
            return gb_lex_next(at);
        else if (gb_lex_is(previous, "}"))
            return opening;
    }
    return (gb_lexeme){0};
}

static void print_struct(gb_lexeme opening)
{
    variable field = {.end = opening};
    const char *lead = "{";
    for (gb_type type = GB_F32; field.end.kind && !gb_lex_is(gb_lex_next(field.end), "}");
         lead = ", ") {
        field = read_variable(gb_lex_next(field.end));
        type = field.type ? field.type : type; /* "float a, b;" */
        printf("%s%.*s: %s", lead, (int)field.name.length, field.name.at, gb_type_name(type));
    }
    puts("}");
}

static bool sounds_like_output(gb_lexeme name)
{
    return gb_lex_is_any(name, "out* dst* dest* result* d_out* g_odata") ||
           (name.length > 4 && strncasecmp(name.at + name.length - 4, "_out", 4) == 0);
}

static void print_argument(const drafter *d, variable v, unsigned number)
{
    gb_lexeme fields = resolve(d, &v);
    if (v.name.kind)
        printf("arg = %.*s: ", (int)v.name.length, v.name.at);
    else
        printf("arg = arg%u: ", number);
    if (!v.is_pointer && fields.kind) {
        print_struct(fields);
        return;
    }
    const char *type = gb_type_name(v.type ? v.type : GB_U8);
    unsigned lanes = v.lanes == 3 && !d->is_cuda ? 4 : v.lanes;
    if (v.is_local) {
        printf("local %s[%u]", type, 256 * lanes);
    } else if (v.is_pointer) {
        printf("%s %s[%.*s",
               v.is_const                   ? "in"
               : sounds_like_output(v.name) ? "out"
                                            : "inout",
               type, (int)d->length.length, d->length.at);
        printf(lanes > 1 ? ", %u]" : "]", lanes);
    } else {
        printf(lanes > 1 ? "value %s[%u]" : "%s", type, lanes);
    }
    puts(v.type ? "" : "  # CHECK: its type is not known");
}

static gb_lexeme opening_of(const gb_item *kernel)
{
    gb_lexeme at = kernel->name;
    while (at.kind && !gb_lex_is(at, "("))
        at = gb_lex_next(at);
    return at;
}

static void print_arguments(drafter *d)
{
    gb_lexeme opening = opening_of(d->kernel);
    d->length = gb_lex_first("n");
    bool has_length = false;
    bool has_input = false;
    for (int pass = 0; pass < 2; pass++) {
        variable v = {.end = opening};
        for (unsigned number = 1;
             gb_lex_is_any(v.end, "( ,") && !gb_lex_is(gb_lex_next(v.end), ")"); number++) {
            v = read_variable(gb_lex_next(v.end));
            if (pass && (v.type || !gb_lex_is(v.name, "void") || v.is_pointer))
                print_argument(d, v, number);
            has_input |= v.is_pointer && !v.is_local && (v.is_const || !sounds_like_output(v.name));
            if (!has_length && !v.is_pointer && v.type && gb_type_is_integer(v.type) &&
                gb_lex_is_any(v.name, "n N count size len length num*")) {
                d->length = v.name;
                has_length = true;
            }
        }
    }
    if (!has_length && !has_input)
        puts("param = n: i32");
    printf("threads = %.*s\n", (int)d->length.length, d->length.at);
    if (has_length || d->is_cuda)
        puts(has_length ? "group = 256"
                        : "group = 1  # CHECK: a larger one needs a test of bounds");
    printf("# batch = %.*s  # if each element is independent of the others and of its place\n",
           (int)d->length.length, d->length.at);
}

static void print_entry(const gb_item *kernel)
{
    printf("entry = %.*s", (int)kernel->name.length, kernel->name.at);
    if (!gb_lex_is(kernel->start, "template")) {
        putchar('\n');
        return;
    }
    gb_lexeme end = gb_lex_closing(gb_lex_next(kernel->start));
    for (gb_lexeme at = gb_lex_next(kernel->start); at.at < end.at; at = gb_lex_next(at)) {
        gb_lexeme next = gb_lex_next(at);
        if (gb_lex_is_any(at, "< ,"))
            printf("%c%s", *at.at,
                   gb_lex_is_any(next, "typename class") ? "float"
                   : gb_lex_is(next, "bool")             ? "false"
                                                         : "256");
    }
    puts(">  # CHECK");
}

static void print_cuda_keys(const drafter *d, const gb_outline *outline)
{
    gb_lexeme shared = gb_outline_find(outline, "extern");
    if (shared.kind && gb_lex_is(gb_lex_next(shared), "__shared__"))
        puts("shared = 256 * 8  # CHECK: bytes of dynamic shared memory");
    for (size_t i = 0; i < outline->count; i++) {
        const gb_item *item = &outline->items[i];
        if (item->is_function || !item->is_reached)
            continue;
        variable v = read_variable(item->start);
        resolve(d, &v);
        printf("symbol = %.*s: %s[%.*s_count]\n", (int)item->name.length, item->name.at,
               gb_type_name(v.type ? v.type : GB_U8), (int)item->name.length, item->name.at);
    }
}

static gb_status choose(const gb_outline *outline, const char *path, const char *entry,
                        const gb_item **kernel, gb_error *err)
{
    size_t found = 0;
    gb_error_format(err, GB_INVALID_ARGUMENT, false, "choose a kernel of %s with --entry:", path);
    for (size_t i = 0; i < outline->count; i++) {
        const gb_item *item = &outline->items[i];
        if (!item->is_kernel)
            continue;
        gb_error_append(err, " %.*s", (int)item->name.length, item->name.at);
        if (!entry || same(item->name, gb_lex_first(entry))) {
            *kernel = item;
            found++;
        }
    }
    if (!found && !entry)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no kernel", path);
    return found == 1 || (found && entry) ? GB_OK : GB_INVALID_ARGUMENT;
}

static gb_status read_text(gb_arena *arena, const char *path, gb_target target, gb_vec *text,
                           gb_error *err)
{
    gb_draft draft;
    gb_descriptor descriptor;
    gb_draft_init(&draft, arena);
    GB_TRY(gb_source_read(path, NULL, gb_read_from_disk, &draft, target, err));
    GB_TRY(gb_includes_read(path, gb_read_from_disk, &draft, target, err));
    static const char *const KEYS[] = {"id", "threads", "group"};
    for (size_t i = 0; i < GB_COUNT(KEYS); i++)
        GB_TRY(gb_draft_set(&draft, GB_TARGET_NONE, KEYS[i], "1", err));
    GB_TRY(gb_descriptor_parse(&draft.kernel, arena, &descriptor, err));
    return gb_include_expand(descriptor.implementations[target], text, err);
}

static gb_status draft(gbc_cli *cli, gb_vec *text, gb_outline *outline, gb_error *err)
{
    const char *path = cli->operands.items[0];
    gb_target target = gb_target_of_path(path);
    if (!target)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s ends in neither .cl nor .cu", path);
    GB_TRY(read_text(&cli->arena, path, target, text, err));
    drafter d = {text->data, .is_cuda = target == GB_TARGET_CUDA};
    GB_TRY(gb_outline_read(d.text, outline, err));
    GB_TRY(choose(outline, path, cli->entry, &d.kernel, err));
    char *id = gb_arena_strndup(&cli->arena, d.kernel->name.at, d.kernel->name.length);
    if (!id)
        return gb_out_of_memory(err);
    gb_outline_reach(outline, id);
    printf(
        "# Drafted from the signature alone. Check each shape, what is in and out, and the launch "
        "sizes.\n[kernel]\nid = %s\n",
        id + strspn(id, "_"));
    print_arguments(&d);
    printf("\n[%s]\nsource = %s\n", gb_target_name(target), path);
    if (cli->entry && strchr(cli->entry, '<'))
        printf("entry = %s\n", cli->entry);
    else
        print_entry(d.kernel);
    if (d.is_cuda)
        print_cuda_keys(&d, outline);
    return GB_OK;
}

gbc_exit gbc_kernel_init(gbc_cli *cli)
{
    gb_error err;
    gb_vec text = {0};
    gb_outline outline = {0};
    gb_status status = draft(cli, &text, &outline, &err);
    gb_outline_free(&outline);
    gb_vec_free(&text);
    return status == GB_OK ? GBC_DONE : gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
}
