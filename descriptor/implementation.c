#include "descriptor/implementation.h"

#include "base/text.h"

gb_status gb_sizes_parse(const Pb__LaunchSizes *wire, gb_scope *scope, gb_sizes *sizes,
                         gb_error *err)
{
    if (!wire)
        return GB_OK;
    if (*wire->threads && *wire->groups)
        return gb_fail(err, GB_INVALID_ARGUMENT, "give 'threads' or 'groups', not both");
    if (*wire->group)
        GB_TRY(gb_extent_parse(scope, wire->group, &sizes->group, err));
    if (*wire->offset)
        GB_TRY(gb_extent_parse(scope, wire->offset, &sizes->offset, err));
    if (!*wire->threads && !*wire->groups)
        return GB_OK;
    sizes->total_counts_groups = *wire->groups;
    return gb_extent_parse(scope, *wire->groups ? wire->groups : wire->threads, &sizes->total, err);
}

static gb_status check_sizes(const gb_sizes *sizes, bool is_cuda, bool batched, gb_error *err)
{
    if (!sizes->total.rank)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'threads' or 'groups' is missing");
    const char *needy = is_cuda                      ? "CUDA"
                        : batched                    ? "'batch'"
                        : sizes->total_counts_groups ? "'groups'"
                                                     : NULL;
    if (needy && !sizes->group.rank)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s needs a 'group' size", needy);
    if (is_cuda && sizes->offset.rank)
        return gb_fail(err, GB_INVALID_ARGUMENT, "CUDA has no 'offset'");
    bool group_is_wider = sizes->group.rank >= sizes->offset.rank;
    unsigned widest = group_is_wider ? sizes->group.rank : sizes->offset.rank;
    if (widest > sizes->total.rank)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' has %u dimensions, but '%s' has %u",
                       group_is_wider ? "group" : "offset", widest,
                       sizes->total_counts_groups ? "groups" : "threads", sizes->total.rank);
    return GB_OK;
}

static gb_source_file file_of(const Pb__File *file)
{
    if (!file)
        return (gb_source_file){"", {NULL, 0}};
    return (gb_source_file){file->name, {file->content.data, file->content.len}};
}

static gb_status copy_sources(const Pb__Implementation *wire, const gb_descriptor *d,
                              gb_implementation *impl, gb_error *err)
{
    gb_source_file *includes = gb_arena_zeroed(d->scope.arena, wire->n_includes, sizeof *includes);
    char *entry = gb_arena_strdup(d->scope.arena, *wire->entry ? wire->entry : d->id);
    if (!includes || !entry)
        return gb_out_of_memory(err);
    for (size_t i = 0; i < wire->n_includes; i++)
        includes[i] = file_of(wire->includes[i]);
    for (char *at = entry; !*wire->entry && *at; at++)
        if (*at == '-' || *at == '.')
            *at = '_';
    impl->source = file_of(wire->source);
    impl->includes = includes;
    impl->include_count = wire->n_includes;
    impl->entry = entry;
    impl->options = wire->options;
    return GB_OK;
}

static bool mentions_printf(gb_source_file file)
{
    return file.content.size && memmem(file.content.data, file.content.size, "printf", 6);
}

static gb_status add_symbols(const Pb__Implementation *wire, gb_scope *scope, gb_params *params,
                             gb_error *err)
{
    for (size_t i = 0; i < wire->n_symbols; i++) {
        const char *symbol = wire->symbols[i];
        int length = (int)strcspn(symbol, ":");
        if (!symbol[length])
            return gb_fail(err, GB_INVALID_ARGUMENT, "expected 'symbol = NAME: TYPE[SHAPE]'");
        const char *declaration = gb_arena_printf(scope->arena, "%.*s: in %s", length, symbol,
                                                  gb_text_skip_blanks(symbol + length + 1));
        GB_TRY(declaration ? gb_params_add(params, scope, declaration, err)
                           : gb_out_of_memory(err));
        params->items[params->count - 1].passing = GB_PASS_SYMBOL;
    }
    return GB_OK;
}

static size_t value_size(const gb_param *first, unsigned count)
{
    int64_t elements = 1;
    if (first->passing == GB_PASS_BYTES)
        gb_expr_eval(&first->shape[0], NULL, &elements, NULL); /* it has parsed as a constant */
    else if (first->use != GB_USE_SCALAR)
        return 0;
    size_t end = 0;
    size_t alignment = 1;
    for (const gb_param *field = first; field < first + count; field++) {
        end = gb_field_offset(end, field->type) + (size_t)elements * gb_type_size(field->type);
        alignment = GB_MAX(alignment, gb_type_size(field->type));
    }
    return gb_round_up(end, alignment);
}

static gb_status list_formals(gb_implementation *impl, gb_params params, gb_arena *arena,
                              gb_error *err)
{
    bool is_cuda = impl->target == GB_TARGET_CUDA;
    gb_formal *formals = gb_arena_zeroed(arena, params.count, sizeof *formals);
    if (!formals)
        return gb_out_of_memory(err);
    impl->formals = formals;
    size_t total = 0;
    for (unsigned i = 0, count; i < params.count; i += count) {
        const gb_param *param = &params.items[i];
        count = impl->target == GB_TARGET_NATIVE ? 1 : GB_MAX(param->field_count, 1);
        if (param->passing == GB_PASS_NONE || (param->passing == GB_PASS_SYMBOL && is_cuda))
            continue;
        if (is_cuda && param->use == GB_USE_LOCAL)
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "CUDA has no local argument such as '%s'; use 'shared'", param->name);
        formals[impl->formal_count] = (gb_formal){i, count, value_size(param, count)};
        total += formals[impl->formal_count++].size;
    }
    if (total > GB_LARGEST_VALUE)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the arguments by value have over %d bytes",
                       GB_LARGEST_VALUE);
    return GB_OK;
}

static bool takes_matrices(gb_params params)
{
    bool takes = params.count >= 3;
    for (unsigned i = 0; takes && i < 3; i++)
        takes = params.items[i].type == GB_F32 && params.items[i].rank == 2 &&
                params.items[i].use == (i < 2 ? GB_USE_IN : GB_USE_OUT);
    return takes;
}

static gb_status parse_extras(const Pb__Implementation *wire, gb_descriptor *d, gb_params params,
                              gb_implementation *impl, gb_error *err)
{
    const char *shared = wire->shared;
    if (impl->target != GB_TARGET_CUDA && (*shared || wire->n_symbols))
        return gb_fail(err, GB_INVALID_ARGUMENT, "'shared' and 'symbol' are only for [cuda]");
    if (*wire->routine && (strcmp(wire->routine, "sgemm") != 0 || !takes_matrices(params)))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "the only 'routine' is sgemm, whose arguments start with two f32 matrices "
                       "in and one out");
    impl->routine = wire->routine;
    if (!*shared)
        return GB_OK;
    GB_TRY(gb_expr_parse(&d->scope, &shared, &impl->shared, err));
    return gb_expr_expect_end(shared, err);
}

static gb_status parse_implementation(const Pb__Kernel *kernel, const Pb__Implementation *wire,
                                      gb_descriptor *d, gb_params params, gb_error *err)
{
    gb_target target = (gb_target)wire->target;
    if (d->implementations[target])
        return gb_fail(err, GB_INVALID_ARGUMENT, "it is given twice");
    gb_implementation *impl = gb_arena_zeroed(d->scope.arena, 1, sizeof *impl);
    if (!impl)
        return gb_out_of_memory(err);
    impl->target = target;
    d->implementations[target] = impl;
    GB_TRY(copy_sources(wire, d, impl, err));
    GB_TRY(parse_extras(wire, d, params, impl, err));
    GB_TRY(list_formals(impl, params, d->scope.arena, err));
    if (target == GB_TARGET_NATIVE)
        return GB_OK;
    if (!impl->source.content.size)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'source' is missing or empty");
    for (size_t i = 0; i <= impl->include_count; i++)
        d->prints |= mentions_printf(i ? impl->includes[i - 1] : impl->source);
    GB_TRY(gb_sizes_parse(kernel->launch, &d->scope, &impl->sizes, err));
    GB_TRY(gb_sizes_parse(wire->launch, &d->scope, &impl->sizes, err));
    return check_sizes(&impl->sizes, target == GB_TARGET_CUDA, *kernel->batch, err);
}

gb_status gb_implementations_parse(const Pb__Kernel *kernel, gb_descriptor *d, gb_params *params,
                                   gb_error *err)
{
    if (!kernel->n_implementations)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "there is no implementation: add [opencl], [cuda] or [native]");
    for (size_t i = 0; i < kernel->n_implementations; i++)
        GB_TRY(add_symbols(kernel->implementations[i], &d->scope, params, err));
    for (size_t i = 0; i < kernel->n_implementations; i++) {
        const Pb__Implementation *wire = kernel->implementations[i];
        if (wire->target <= 0 || (unsigned)wire->target >= GB_TARGETS)
            return gb_fail(err, GB_INVALID_ARGUMENT, "an implementation has no known target");
        gb_status status = parse_implementation(kernel, wire, d, *params, err);
        if (status != GB_OK) {
            gb_error_prefix(err, "[%s]", gb_target_name((gb_target)wire->target));
            return status;
        }
    }
    return GB_OK;
}
