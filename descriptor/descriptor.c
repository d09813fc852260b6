#include "descriptor/descriptor.h"

#include "base/text.h"
#include "descriptor/implementation.h"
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

static gb_status parse_params(const Pb__Kernel *kernel, gb_descriptor *d, gb_params *params,
                              gb_error *err)
{
    for (size_t i = 0; i < kernel->n_args; i++)
        GB_TRY(gb_params_add(params, &d->scope, kernel->args[i], err));
    unsigned passed = params->count;
    for (size_t i = 0; i < kernel->n_params; i++)
        GB_TRY(gb_params_add(params, &d->scope, kernel->params[i], err));
    for (unsigned i = 0; i < params->count; i++) {
        gb_param *param = &params->items[i];
        if (i >= passed && param->use != GB_USE_SCALAR)
            return gb_fail(err, GB_INVALID_ARGUMENT, "the param '%s' is not a scalar", param->name);
        param->passing = i < passed ? param->passing : GB_PASS_NONE;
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

static gb_status link_scalars(const gb_descriptor *d, gb_param *params, gb_error *err)
{
    for (unsigned i = 0; i < d->param_count; i++) {
        gb_param *param = &params[i];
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
    for (unsigned p = 0; dependents && p < d->param_count; p++) {
        gb_param *param = &params[p];
        if (param->variable == d->batch && param->formula.text)
            return gb_fail(err, GB_INVALID_ARGUMENT, "the batch dimension '%s' has a formula",
                           name);
        if (!gb_param_has_memory(param))
            continue;
        param->batched = !param->loose && gb_expr_variable(&param->shape[0]) == d->batch;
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

gb_status gb_descriptor_begin(const Pb__Kernel *kernel, gb_arena *arena, gb_descriptor *d,
                              gb_params *params, gb_error *err)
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
    GB_TRY(parse_params(kernel, d, params, err));
    GB_TRY(parse_requirements(kernel, d, err));
    return gb_criteria_from_wire(kernel->placement, arena, &d->criteria, err);
}

gb_status gb_descriptor_finish(const Pb__Kernel *kernel, gb_descriptor *d, gb_params params,
                               gb_error *err)
{
    static const gb_param NONE[1];
    d->params = params.count ? params.items : NONE;
    d->param_count = params.count;
    GB_TRY(link_scalars(d, params.items, err));
    GB_TRY(check_variables(d, err));
    if (*kernel->batch)
        return link_batch(kernel->batch, d, params.items, err);
    return kernel->max_batch ? gb_fail(err, GB_INVALID_ARGUMENT, "'max_batch' needs 'batch'")
                             : GB_OK;
}

gb_status gb_descriptor_parse(const Pb__Kernel *kernel, gb_arena *arena, gb_descriptor *d,
                              gb_error *err)
{
    gb_params params = {0};
    GB_TRY(gb_descriptor_begin(kernel, arena, d, &params, err));
    GB_TRY(gb_implementations_parse(kernel, d, &params, err));
    return gb_descriptor_finish(kernel, d, params, err);
}
