#include "descriptor/descriptor.h"

#include "base/text.h"
#include "proto/types.h"

_Static_assert((int)PB__IMPLEMENTATION__TARGET__OPENCL_CPU == (int)GB_TARGET_OPENCL_CPU,
               "targets are cast");

enum {
    MOST_REQUIREMENTS = 64,
};

#define DEFAULT_TIMEOUT (60 * GB_SECOND)

const char *gb_target_name(gb_target target)
{
    static const char *const NAMES[] = {"none", "native", "cuda", "opencl", "opencl-cpu"};
    return NAMES[target];
}

const gb_param *gb_descriptor_param(const gb_descriptor *d, const char *name)
{
    for (const gb_param *param = d->params; param < d->params + d->param_count; param++)
        if (strcmp(param->name, name) == 0)
            return param;
    return NULL;
}

gb_status gb_extent_parse(gb_scope *scope, const char *text, gb_extent *extent, gb_error *err)
{
    extent->rank = 0;
    if (!*text)
        return GB_OK;
    GB_TRY(gb_expr_parse_list(scope, &text, extent->sizes, 3, &extent->rank, err));
    return gb_expr_expect_end(text, err);
}

static gb_status parse_params(const Pb__Kernel *kernel, gb_descriptor *d, gb_param **out,
                              gb_error *err)
{
    if (kernel->n_args > GB_MAX_PARAMS)
        return gb_fail(err, GB_INVALID_ARGUMENT, "a kernel has at most %d arguments",
                       GB_MAX_PARAMS);
    gb_param *params = gb_arena_zeroed(d->scope.arena, kernel->n_args, sizeof *params);
    if (!params)
        return gb_out_of_memory(err);
    d->params = *out = params;
    d->param_count = (unsigned)kernel->n_args;
    for (unsigned i = 0; i < d->param_count; i++) {
        GB_TRY(gb_param_parse(&d->scope, kernel->args[i], &params[i], err));
        for (unsigned j = 0; j < i; j++)
            if (strcmp(params[i].name, params[j].name) == 0)
                return gb_fail(err, GB_INVALID_ARGUMENT, "two arguments are called '%s'",
                               params[i].name);
    }
    return GB_OK;
}

static gb_status parse_requirements(const Pb__Kernel *kernel, gb_descriptor *d, gb_error *err)
{
    if (kernel->n_require > MOST_REQUIREMENTS)
        return gb_fail(err, GB_INVALID_ARGUMENT, "a kernel has at most %d requirements",
                       MOST_REQUIREMENTS);
    gb_expr *list = gb_arena_zeroed(d->scope.arena, kernel->n_require, sizeof *list);
    if (!list)
        return gb_out_of_memory(err);
    d->requirements = list;
    d->requirement_count = (unsigned)kernel->n_require;
    for (unsigned i = 0; i < d->requirement_count; i++)
        GB_TRY(gb_expr_parse_comparison(&d->scope, kernel->require[i], &list[i], err));
    return GB_OK;
}

/* Sizes that are given replace the implementation's. */
static gb_status apply_sizes(const Pb__LaunchSizes *sizes, gb_scope *scope, gb_implementation *impl,
                             gb_error *err)
{
    if (!sizes)
        return GB_OK;
    if (*sizes->threads && *sizes->groups)
        return gb_fail(err, GB_INVALID_ARGUMENT, "give 'threads' or 'groups', not both");
    if (*sizes->group)
        GB_TRY(gb_extent_parse(scope, sizes->group, &impl->group, err));
    if (!*sizes->threads && !*sizes->groups)
        return GB_OK;
    impl->total_counts_groups = *sizes->groups;
    return gb_extent_parse(scope, *sizes->groups ? sizes->groups : sizes->threads, &impl->total,
                           err);
}

static gb_status check_sizes(const gb_implementation *impl, bool batched, gb_error *err)
{
    if (!impl->total.rank)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'threads' or 'groups' is missing");
    const char *needy = impl->target == GB_TARGET_CUDA ? "CUDA"
                        : batched                      ? "'batch'"
                        : impl->total_counts_groups    ? "'groups'"
                                                       : NULL;
    if (needy && !impl->group.rank)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s needs a 'group' size", needy);
    if (impl->group.rank > impl->total.rank)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'group' has %u dimensions, but '%s' has %u",
                       impl->group.rank, impl->total_counts_groups ? "groups" : "threads",
                       impl->total.rank);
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

static gb_status parse_implementation(const Pb__Kernel *kernel, const Pb__Implementation *wire,
                                      gb_descriptor *d, gb_error *err)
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
    if (target == GB_TARGET_NATIVE)
        return GB_OK;
    if (!impl->source.content.size)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'source' is missing or empty");
    for (unsigned i = 0; target == GB_TARGET_CUDA && i < d->param_count; i++)
        if (d->params[i].use == GB_USE_LOCAL)
            return gb_fail(err, GB_INVALID_ARGUMENT, "CUDA has no local argument such as '%s'",
                           d->params[i].name);
    GB_TRY(apply_sizes(kernel->launch, &d->scope, impl, err));
    GB_TRY(apply_sizes(wire->launch, &d->scope, impl, err));
    return check_sizes(impl, *kernel->batch, err);
}

static gb_status parse_implementations(const Pb__Kernel *kernel, gb_descriptor *d, gb_error *err)
{
    if (!kernel->n_implementations)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "there is no implementation: add [opencl], [cuda] or [native]");
    for (size_t i = 0; i < kernel->n_implementations; i++) {
        const Pb__Implementation *wire = kernel->implementations[i];
        if (wire->target <= 0 || (unsigned)wire->target >= GB_TARGETS)
            return gb_fail(err, GB_INVALID_ARGUMENT, "an implementation has no known target");
        gb_status status = parse_implementation(kernel, wire, d, err);
        if (status != GB_OK) {
            gb_error_prefix(err, "[%s]", gb_target_name((gb_target)wire->target));
            return status;
        }
    }
    return GB_OK;
}

static gb_status link_scalars(const gb_descriptor *d, gb_param *params, gb_error *err)
{
    for (gb_param *param = params; param < params + d->param_count; param++) {
        param->variable = gb_scope_find(&d->scope, param->name, strlen(param->name));
        bool integer = param->use == GB_USE_SCALAR && gb_type_is_integer(param->type);
        if (param->variable >= 0 && !integer)
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "'%s' is used in an expression, but is not an integer scalar",
                           param->name);
    }
    return GB_OK;
}

/* The variables that a parameter gives a value, once those in `known` have one. */
static uint64_t variables_from(const gb_param *param, uint64_t known, uint64_t derived)
{
    if (param->variable >= 0)
        return param->formula.uses & ~known ? 0 : gb_bit((unsigned)param->variable);
    uint64_t found = 0;
    for (unsigned i = 0; gb_param_is_input(param) && i < param->rank; i++) {
        uint64_t unknown = param->shape[i].uses & ~known;
        if (param->shape[i].linear && __builtin_popcountll(unknown) == 1)
            found |= unknown & ~derived;
    }
    return found;
}

static gb_status check_variables(const gb_descriptor *d, gb_error *err)
{
    uint64_t derived = 0;
    for (unsigned i = 0; i < d->param_count; i++)
        if (d->params[i].formula.text && d->params[i].variable >= 0)
            derived |= gb_bit((unsigned)d->params[i].variable);
    uint64_t known = 0;
    for (unsigned pass = 0; pass < d->scope.count; pass++)
        for (unsigned i = 0; i < d->param_count; i++)
            known |= variables_from(&d->params[i], known, derived);

    uint64_t unknown = ~known & (d->scope.count ? UINT64_MAX >> (64 - d->scope.count) : 0);
    if (unknown & ~derived)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "nothing sets '%s': make it an integer scalar or a dimension of an input",
                       d->scope.names[__builtin_ctzll(unknown & ~derived)]);
    if (unknown)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is defined in terms of itself",
                       d->scope.names[__builtin_ctzll(unknown)]);
    return GB_OK;
}

/* The variable, and every scalar whose formula depends on it. */
static uint64_t dependents_of(const gb_descriptor *d, unsigned variable)
{
    uint64_t set = gb_bit(variable);
    for (unsigned pass = 0; pass < d->param_count; pass++)
        for (const gb_param *param = d->params; param < d->params + d->param_count; param++)
            if (param->variable >= 0 && (param->formula.uses & set))
                set |= gb_bit((unsigned)param->variable);
    return set;
}

static gb_status link_batch(const char *name, gb_descriptor *d, gb_param *params, gb_error *err)
{
    d->batch = gb_scope_find(&d->scope, name, strlen(name));
    uint64_t dependents = d->batch >= 0 ? dependents_of(d, (unsigned)d->batch) : 0;
    bool leads_any = false;
    for (gb_param *param = params; dependents && param < params + d->param_count; param++) {
        if (param->variable == d->batch && param->formula.text)
            return gb_fail(err, GB_INVALID_ARGUMENT, "the batch dimension '%s' has a formula",
                           name);
        if (!gb_param_has_memory(param))
            continue;
        param->batched = gb_expr_variable(&param->shape[0]) == d->batch;
        leads_any |= param->batched;
        if (!param->batched && gb_param_is_written(param))
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "the batch dimension '%s' must lead '%s', which is written", name,
                           param->name);
        for (unsigned i = param->batched; i < param->rank; i++)
            if (param->shape[i].uses & dependents)
                return gb_fail(err, GB_INVALID_ARGUMENT,
                               "the batch dimension '%s' may only stand alone and first in the "
                               "shape of '%s'",
                               name, param->name);
    }
    if (!leads_any)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the batch dimension '%s' leads no array", name);
    return GB_OK;
}

static uint64_t from_microseconds(uint64_t us)
{
    return GB_MIN(us, INT64_MAX / 2 / GB_US) * GB_US;
}

gb_status gb_descriptor_parse(const Pb__Kernel *kernel, gb_arena *arena, gb_descriptor *d,
                              gb_error *err)
{
    char *summary = gb_arena_strdup(arena, kernel->summary);
    if (!summary)
        return gb_out_of_memory(err);
    gb_text_make_utf8(summary);
    *d = (gb_descriptor){
        .id = kernel->id,
        .summary = summary,
        .scope.arena = arena,
        .batch = -1,
        .max_batch = kernel->max_batch ? kernel->max_batch : UINT64_MAX,
        .timeout = kernel->timeout_us ? from_microseconds(kernel->timeout_us) : DEFAULT_TIMEOUT,
        .max_delay = from_microseconds(kernel->max_delay_us),
        .queue = kernel->queue,
    };
    if (!*kernel->id)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the kernel has no 'id'");
    GB_TRY(gb_check_id("kernel id", kernel->id, err));
    gb_param *params;
    GB_TRY(parse_params(kernel, d, &params, err));
    GB_TRY(parse_requirements(kernel, d, err));
    GB_TRY(parse_implementations(kernel, d, err));
    GB_TRY(link_scalars(d, params, err));
    GB_TRY(check_variables(d, err));
    if (*kernel->batch)
        GB_TRY(link_batch(kernel->batch, d, params, err));
    else if (kernel->max_batch)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'max_batch' needs 'batch'");
    return gb_criteria_from_wire(kernel->placement, arena, &d->criteria, err);
}
