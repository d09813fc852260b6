#include "descriptor/draft.h"

#include "base/text.h"
#include "base/units.h"

typedef enum key_kind {
    TEXT,
    ID,
    ARG,
    REQUIREMENT,
    LIST,
    SIZES,
    COUNT,
    TIMEOUT,
    DELAY,
    FALLBACK,
    FILE_NAME, /* which the caller reads; listed for the sake of suggestions */
} key_kind;

/* A table of keys ends with a NULL name. */
typedef struct key_info {
    const char *name;
    key_kind kind;
    size_t offset;       /* in the section's message; for SIZES, in its LaunchSizes */
    size_t count_offset; /* of a list */
} key_info;

static const key_info KERNEL_KEYS[] = {
    {"id", ID, offsetof(Pb__Kernel, id)},
    {"summary", TEXT, offsetof(Pb__Kernel, summary)},
    {"arg", ARG, offsetof(Pb__Kernel, args), offsetof(Pb__Kernel, n_args)},
    {"param", ARG, offsetof(Pb__Kernel, params), offsetof(Pb__Kernel, n_params)},
    {"require", REQUIREMENT, offsetof(Pb__Kernel, require), offsetof(Pb__Kernel, n_require)},
    {"group", SIZES, offsetof(Pb__LaunchSizes, group)},
    {"threads", SIZES, offsetof(Pb__LaunchSizes, threads)},
    {"groups", SIZES, offsetof(Pb__LaunchSizes, groups)},
    {"batch", TEXT, offsetof(Pb__Kernel, batch)},
    {"max_batch", COUNT, offsetof(Pb__Kernel, max_batch)},
    {"timeout", TIMEOUT, offsetof(Pb__Kernel, timeout_us)},
    {"max_delay", DELAY, offsetof(Pb__Kernel, max_delay_us)},
    {"queue", COUNT, offsetof(Pb__Kernel, queue)},
    {"fallback", FALLBACK, 0},
    {0},
};

static const key_info SOURCE_KEYS[] = {
    {"source", FILE_NAME, 0},
    {"entry", TEXT, offsetof(Pb__Implementation, entry)},
    {"options", TEXT, offsetof(Pb__Implementation, options)},
    {"group", SIZES, offsetof(Pb__LaunchSizes, group)},
    {"threads", SIZES, offsetof(Pb__LaunchSizes, threads)},
    {"groups", SIZES, offsetof(Pb__LaunchSizes, groups)},
    {"offset", SIZES, offsetof(Pb__LaunchSizes, offset)},
    {"shared", TEXT, offsetof(Pb__Implementation, shared)},
    {"symbol", LIST, offsetof(Pb__Implementation, symbols),
     offsetof(Pb__Implementation, n_symbols)},
    {"routine", TEXT, offsetof(Pb__Implementation, routine)},
    {0},
};

static const key_info NATIVE_KEYS[] = {
    {"library", FILE_NAME, 0},
    {"entry", TEXT, offsetof(Pb__Implementation, entry)},
    {0},
};

void gb_draft_init(gb_draft *draft, gb_arena *arena)
{
    *draft = (gb_draft){.arena = arena};
    pb__kernel__init(&draft->kernel);
}

Pb__Implementation *gb_draft_implementation(gb_draft *draft, gb_target target)
{
    Pb__Kernel *kernel = &draft->kernel;
    for (size_t i = 0; i < kernel->n_implementations; i++)
        if ((gb_target)kernel->implementations[i]->target == target)
            return kernel->implementations[i];
    Pb__Implementation **list = gb_arena_grow(draft->arena, kernel->implementations,
                                              kernel->n_implementations, sizeof(void *));
    Pb__Implementation *impl = gb_wire_new(draft->arena, &pb__implementation__descriptor);
    if (!list || !impl)
        return NULL;
    impl->target = (Pb__Implementation__Target)target;
    kernel->implementations = list;
    return list[kernel->n_implementations++] = impl;
}

/* Parsed here and again with the whole, so that a file's error can name its line. */
static gb_status check_syntax(key_kind kind, const char *value, gb_error *err)
{
    gb_arena arena = {0};
    gb_scope scope = {.arena = &arena};
    gb_status status = GB_OK;
    if (kind == ID)
        status = gb_check_id("kernel id", value, err);
    else if (kind == ARG)
        status = gb_params_add(&(gb_params){0}, &scope, value, err);
    else if (kind == REQUIREMENT)
        status = gb_expr_parse_comparison(&scope, value, &(gb_expr){0}, err);
    else if (kind == SIZES)
        status = gb_extent_parse(&scope, value, &(gb_extent){0}, err);
    gb_arena_free(&arena);
    return status;
}

static gb_status given_twice(const char *key, gb_error *err)
{
    return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is given twice", key);
}

static gb_status set_text(gb_draft *draft, const key_info *key, void *message, const char *value,
                          gb_error *err)
{
    char **field = (void *)((char *)message + key->offset);
    if (**field)
        return given_twice(key->name, err);
    char *copy = gb_arena_strdup(draft->arena, value);
    if (!copy)
        return gb_out_of_memory(err);
    *field = copy;
    return GB_OK;
}

static gb_status set_number(const key_info *key, void *message, const char *value, gb_error *err)
{
    uint64_t *field = (void *)((char *)message + key->offset);
    uint64_t number;
    if (*field)
        return given_twice(key->name, err);
    GB_TRY((key->kind == COUNT ? gb_parse_count : gb_parse_duration)(value, &number, err));
    if (!number && key->kind != DELAY)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' must be above 0", key->name);
    *field = key->kind == COUNT ? number : gb_divide_up(number, GB_US);
    return GB_OK;
}

static gb_status set_key(gb_draft *draft, const key_info *key, void *message,
                         Pb__LaunchSizes **sizes, const char *value, gb_error *err)
{
    GB_TRY(check_syntax(key->kind, value, err));
    switch (key->kind) {
    case ARG:
    case REQUIREMENT:
    case LIST:
        return gb_arena_push_string(draft->arena, (void *)((char *)message + key->offset),
                                    (void *)((char *)message + key->count_offset), value)
                   ? GB_OK
                   : gb_out_of_memory(err);
    case SIZES:
        if (!*sizes && !(*sizes = gb_wire_new(draft->arena, &pb__launch_sizes__descriptor)))
            return gb_out_of_memory(err);
        return set_text(draft, key, *sizes, value, err);
    case COUNT:
    case TIMEOUT:
    case DELAY:
        return set_number(key, message, value, err);
    case FALLBACK:
        return gb_criteria_set(&draft->criteria, draft->arena, "fallback", value, err);
    case FILE_NAME:
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' needs a file's content", key->name);
    default:
        return set_text(draft, key, message, value, err);
    }
}

gb_status gb_draft_set(gb_draft *draft, gb_target target, const char *key, const char *value,
                       gb_error *err)
{
    const key_info *keys = KERNEL_KEYS;
    void *message = &draft->kernel;
    Pb__LaunchSizes **sizes = &draft->kernel.launch;
    if (target != GB_TARGET_NONE) {
        Pb__Implementation *impl = gb_draft_implementation(draft, target);
        if (!impl)
            return gb_out_of_memory(err);
        keys = target == GB_TARGET_NATIVE ? NATIVE_KEYS : SOURCE_KEYS;
        message = impl;
        sizes = &impl->launch;
    }
    gb_suggestion suggestion = {.typed = key};
    for (; keys->name; keys++) {
        if (strcmp(keys->name, key) == 0)
            return set_key(draft, keys, message, sizes, value, err);
        gb_suggestion_offer(&suggestion, keys->name);
    }
    gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "no key '%s' in [%s]", key,
                               target ? gb_target_name(target) : "kernel");
    gb_suggestion_append(&suggestion, err);
    return status;
}

static Pb__File *copy_file(gb_arena *arena, gb_source_file file)
{
    Pb__File *copy = gb_wire_new(arena, &pb__file__descriptor);
    if (!copy)
        return NULL;
    copy->name = gb_arena_strdup(arena, file.name);
    copy->content.data = gb_arena_copy(arena, file.content.data, file.content.size);
    copy->content.len = file.content.size;
    return copy->name && copy->content.data ? copy : NULL;
}

gb_status gb_draft_set_source(gb_draft *draft, gb_target target, gb_source_file file, gb_error *err)
{
    Pb__Implementation *impl = gb_draft_implementation(draft, target);
    if (impl && impl->source)
        return given_twice(target == GB_TARGET_NATIVE ? "library" : "source", err);
    if (!impl || !(impl->source = copy_file(draft->arena, file)))
        return gb_out_of_memory(err);
    return GB_OK;
}

gb_status gb_draft_add_include(gb_draft *draft, gb_target target, gb_source_file file,
                               gb_error *err)
{
    Pb__Implementation *impl = gb_draft_implementation(draft, target);
    Pb__File *copy = copy_file(draft->arena, file);
    Pb__File **list =
        impl ? gb_arena_grow(draft->arena, impl->includes, impl->n_includes, sizeof(void *)) : NULL;
    if (!list || !copy)
        return gb_out_of_memory(err);
    list[impl->n_includes++] = copy;
    impl->includes = list;
    return GB_OK;
}

gb_status gb_draft_finish(gb_draft *draft, gb_error *err)
{
    draft->placement = gb_criteria_to_wire(&draft->criteria);
    draft->kernel.placement = &draft->placement;
    if (draft->kernel.graph)
        return GB_OK; /* only the daemon knows its kernels */
    gb_arena arena = {0};
    gb_descriptor descriptor;
    gb_status status = gb_descriptor_parse(&draft->kernel, &arena, &descriptor, err);
    gb_arena_free(&arena);
    return status;
}
