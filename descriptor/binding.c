#include "descriptor/binding.h"

#include <inttypes.h>

#include "base/text.h"

/* Far beyond any memory, and small enough that the sizes of a dispatch cannot wrap. */
#define LARGEST_ARRAY (UINT64_C(1) << 46)

typedef struct binder {
    const gb_descriptor *d;
    const gb_given **matched;
    gb_binding *binding;
    uint64_t known;
    uint64_t derived;                     /* the variables that only their formula may set */
    const char *set_by[GB_MAX_VARIABLES]; /* the array that bound it, or NULL */
    gb_error *err;
} binder;

static gb_status no_such_argument(const gb_descriptor *d, const char *name, gb_error *err)
{
    gb_suggestion suggestion = {.typed = name};
    for (unsigned i = 0; i < d->param_count; i++)
        gb_suggestion_offer(&suggestion, d->params[i].name);
    gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "%s has no argument '%.80s'", d->id, name);
    if (gb_suggestion_append(&suggestion, err))
        return status;
    const char *lead = "; it takes";
    for (const gb_param *param = d->params; param < d->params + d->param_count; param++) {
        if (gb_param_is_input(param) || (param->use == GB_USE_SCALAR && !param->formula.text)) {
            gb_error_append(err, "%s %s", lead, param->name);
            lead = ",";
        }
    }
    return status;
}

static gb_status check_kind(const gb_param *param, const gb_given *given, gb_error *err)
{
    const char *problem = NULL;
    if (param->formula.text || param->use == GB_USE_SCRATCH || param->use == GB_USE_LOCAL)
        problem = "is not for the caller to set";
    else if (param->use == GB_USE_SCALAR && given->kind != GB_GIVEN_NUMBER)
        problem = "takes one number, not an array";
    else if (gb_param_is_input(param) && given->kind != GB_GIVEN_DATA)
        problem = given->kind == GB_GIVEN_NUMBER ? "takes an array, not a number" : "has no data";
    else if (param->use == GB_USE_OUT && given->kind < GB_GIVEN_ROOM)
        problem = "is an output and takes no data";
    if (problem)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s %s (%s)", param->name, problem,
                       param->declaration);
    return GB_OK;
}

static gb_status check_array(const gb_param *param, const gb_given *given, gb_error *err)
{
    if (given->kind == GB_GIVEN_ANY_ROOM && !given->type)
        return GB_OK;
    if (given->type != param->type)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has type %s, but the kernel takes %s",
                       param->name, gb_type_name(given->type), gb_type_name(param->type));
    if (given->rank > GB_MAX_RANK)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has more than %d dimensions", param->name,
                       GB_MAX_RANK);
    for (size_t i = 0; i < given->rank; i++)
        if (given->shape[i] > LARGEST_ARRAY)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s has a dimension of %" PRIu64, param->name,
                           given->shape[i]);
    uint64_t size = gb_multiply_saturating(gb_shape_elements(given->shape, given->rank),
                                           gb_type_size(given->type));
    if (given->kind == GB_GIVEN_DATA && size != given->size)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%s has %" PRIu64 " bytes of data, but %s%s takes %" PRIu64, param->name,
                       given->size, gb_type_name(given->type),
                       gb_shape_show(given->shape, given->rank).text, size);
    return GB_OK;
}

gb_status gb_match(const gb_descriptor *d, const gb_given *given, size_t count,
                   const gb_given **matched, gb_error *err)
{
    for (unsigned i = 0; i < d->param_count; i++)
        matched[i] = NULL;
    for (; count; count--, given++) {
        const gb_param *param = gb_descriptor_param(d, given->name);
        if (!param)
            return no_such_argument(d, given->name, err);
        if (matched[param - d->params])
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s is given twice", param->name);
        matched[param - d->params] = given;
        GB_TRY(check_kind(param, given, err));
        if (param->use != GB_USE_SCALAR)
            GB_TRY(check_array(param, given, err));
    }
    return GB_OK;
}

static gb_status missing(const gb_param *param, gb_error *err)
{
    return gb_fail(err, GB_INVALID_ARGUMENT, "the argument %s is missing (%s)", param->name,
                   param->declaration);
}

static void learn(binder *b, unsigned variable, int64_t value, const char *array)
{
    b->binding->variables[variable] = value;
    b->known |= gb_bit(variable);
    b->set_by[variable] = array;
}

static gb_status store_scalar(const gb_param *param, gb_number number, uint64_t *word,
                              gb_error *err)
{
    *word = 0;
    if (!gb_number_store(number, param->type, word))
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s is %s, which does not fit its type %s",
                       param->name, gb_number_show(number, GB_F64).text, gb_type_name(param->type));
    return GB_OK;
}

static gb_status set_scalar(binder *b, unsigned index, gb_number number)
{
    const gb_param *param = &b->d->params[index];
    GB_TRY(store_scalar(param, number, &b->binding->words[index], b->err));
    if (param->variable < 0)
        return GB_OK;
    int64_t value;
    if (!gb_number_store(number, GB_I64, &value))
        return gb_fail(b->err, GB_INVALID_ARGUMENT, "%s is too large to be a size", param->name);
    learn(b, (unsigned)param->variable, value, NULL);
    return GB_OK;
}

/* How many leading dimensions the caller left off. */
static unsigned omitted(const gb_param *param, const gb_given *given)
{
    return param->batched && given->rank + 1 == param->rank;
}

static uint64_t given_dimension(const gb_param *param, const gb_given *given, unsigned index)
{
    unsigned skip = omitted(param, given);
    return index < skip ? 1 : given->shape[index - skip];
}

/* Takes the scalars that were given, and checks that each input is there with the right rank. */
static gb_status take_given(binder *b)
{
    bool any_omitted = false;
    bool any_explicit = false;
    for (unsigned i = 0; i < b->d->param_count; i++) {
        const gb_param *param = &b->d->params[i];
        const gb_given *given = b->matched[i];
        if (param->formula.text && param->variable >= 0)
            b->derived |= gb_bit((unsigned)param->variable);
        if (param->use == GB_USE_SCALAR && given)
            GB_TRY(set_scalar(b, i, given->number));
        if (!given && (gb_param_is_input(param) || param->loose))
            return missing(param, b->err);
        if (!gb_param_is_input(param) || param->loose)
            continue;
        if (given->rank + omitted(param, given) != param->rank)
            return gb_fail(b->err, GB_INVALID_ARGUMENT,
                           "%s has shape %s, but the kernel takes %u dimension%s (%s)", param->name,
                           gb_shape_show(given->shape, given->rank).text, param->rank,
                           param->rank == 1 ? "" : "s", param->declaration);
        any_omitted |= omitted(param, given);
        any_explicit |= param->batched && !omitted(param, given);
    }
    b->binding->batch_omitted = any_omitted && !any_explicit;
    return GB_OK;
}

static gb_status bind_dimensions(binder *b, const gb_param *param, const gb_given *given)
{
    for (unsigned i = 0; i < param->rank; i++) {
        const gb_expr *expr = &param->shape[i];
        uint64_t unknown = expr->uses & ~b->known;
        if (!unknown || (unknown & (unknown - 1)) || !expr->linear || (unknown & b->derived))
            continue;
        unsigned variable = (unsigned)__builtin_ctzll(unknown);
        uint64_t size = given_dimension(param, given, i);
        int64_t *variables = b->binding->variables;
        if (!gb_expr_solve(expr, variables, variable, (int64_t)size) || variables[variable] < 0)
            return gb_fail(b->err, GB_INVALID_ARGUMENT,
                           "%s has shape %s, but no size %s makes '%s' %" PRIu64, param->name,
                           gb_shape_show(given->shape, given->rank).text,
                           b->d->scope.names[variable], expr->text, size);
        learn(b, variable, variables[variable], param->name);
    }
    return GB_OK;
}

static bool is_unknown(const binder *b, const gb_param *param)
{
    return param->variable >= 0 && !(b->known & gb_bit((unsigned)param->variable));
}

/* Learns all that the arrays and formulas tell from what is known. */
static gb_status propagate(binder *b)
{
    uint64_t before;
    do {
        before = b->known;
        for (unsigned i = 0; i < b->d->param_count; i++) {
            const gb_param *param = &b->d->params[i];
            if (b->matched && gb_param_is_input(param))
                GB_TRY(bind_dimensions(b, param, b->matched[i]));
            if (param->formula.text && is_unknown(b, param) && !(param->formula.uses & ~b->known)) {
                int64_t value;
                GB_TRY(gb_expr_eval(&param->formula, b->binding->variables, &value, b->err));
                learn(b, (unsigned)param->variable, value, NULL);
            }
        }
    } while (b->known != before);
    return GB_OK;
}

/* A default counts only where no array binds the name. */
static gb_status apply_defaults(binder *b)
{
    for (unsigned i = 0; i < b->d->param_count; i++) {
        const gb_param *param = &b->d->params[i];
        if (param->has_default && !b->matched[i] && (param->variable < 0 || is_unknown(b, param))) {
            GB_TRY(set_scalar(b, i, gb_number_load(param->type, &param->default_bits)));
            if (param->variable >= 0)
                GB_TRY(propagate(b));
        }
    }
    for (unsigned i = 0; i < b->d->param_count; i++) {
        const gb_param *param = &b->d->params[i];
        bool unset =
            param->variable < 0 ? !b->matched[i] && !param->has_default : is_unknown(b, param);
        if (param->use == GB_USE_SCALAR && !param->formula.text && unset)
            return missing(param, b->err);
    }
    return GB_OK;
}

/* Ends a message with where the variables of an expression got their values. */
static gb_status explain(const binder *b, const gb_expr *expr)
{
    const char *lead = ", but";
    for (unsigned i = 0; i < b->d->scope.count; i++) {
        if (!(expr->uses & gb_bit(i)))
            continue;
        const char *name = b->d->scope.names[i];
        int64_t value = b->binding->variables[i];
        if (b->set_by[i])
            gb_error_append(b->err, "%s %s sets %s to %" PRId64, lead, b->set_by[i], name, value);
        else
            gb_error_append(b->err, "%s %s is %" PRId64, lead, name, value);
        lead = " and";
    }
    if (!expr->uses)
        gb_error_append(b->err, ", but the kernel fixes a dimension at %s", expr->text);
    return GB_INVALID_ARGUMENT;
}

static gb_status wrong_shape(const binder *b, const gb_param *param, const gb_given *given,
                             const gb_expr *dimension)
{
    if (given->rank == 1)
        gb_error_format(b->err, GB_INVALID_ARGUMENT, false, "%s has %" PRIu64 " element%s",
                        param->name, given->shape[0], given->shape[0] == 1 ? "" : "s");
    else
        gb_error_format(b->err, GB_INVALID_ARGUMENT, false, "%s has shape %s", param->name,
                        gb_shape_show(given->shape, given->rank).text);
    if (dimension->uses && gb_expr_variable(dimension) < 0)
        gb_error_append(b->err, " for '%s'", dimension->text);
    return explain(b, dimension);
}

static gb_status size_array(binder *b, unsigned index)
{
    const gb_param *param = &b->d->params[index];
    const gb_given *given = b->matched ? b->matched[index] : NULL;
    if (param->loose && !given)
        return GB_OK; /* it is being bound anew, and keeps its size */
    uint64_t elements = param->loose ? gb_shape_elements(given->shape, given->rank) : 1;
    for (unsigned i = 0; i < param->rank && !param->loose; i++) {
        int64_t size;
        GB_TRY(gb_expr_eval(&param->shape[i], b->binding->variables, &size, b->err));
        if (size < 0) {
            gb_error_format(b->err, GB_INVALID_ARGUMENT, false, "%s needs '%s' to be 0 or more",
                            param->name, param->shape[i].text);
            return explain(b, &param->shape[i]);
        }
        if (given && gb_param_is_input(param) && given_dimension(param, given, i) != (uint64_t)size)
            return wrong_shape(b, param, given, &param->shape[i]);
        elements = gb_multiply_saturating(elements, (uint64_t)size);
    }
    if (elements > LARGEST_ARRAY / gb_type_size(param->type))
        return gb_fail(b->err, GB_INVALID_ARGUMENT, "%s would be larger than 64 TiB", param->name);
    if (given && given->kind != GB_GIVEN_ANY_ROOM &&
        gb_shape_elements(given->shape, given->rank) != elements)
        return gb_fail(b->err, GB_INVALID_ARGUMENT,
                       "%s has room for %" PRIu64 " elements, but the kernel writes %" PRIu64,
                       param->name, gb_shape_elements(given->shape, given->rank), elements);
    b->binding->words[index] = elements * gb_type_size(param->type);
    return GB_OK;
}

/* With every variable known: sizes the arrays, fills in the scalars, checks the requirements. */
static gb_status complete(binder *b)
{
    const gb_descriptor *d = b->d;
    const int64_t *variables = b->binding->variables;
    for (unsigned i = 0; i < d->param_count; i++)
        if (gb_param_is_input(&d->params[i]))
            GB_TRY(size_array(b, i));
    for (const gb_expr *rule = d->requirements; rule < d->requirements + d->requirement_count;
         rule++) {
        int64_t met;
        GB_TRY(gb_expr_eval(rule, variables, &met, b->err));
        if (!met) {
            gb_error_format(b->err, GB_INVALID_ARGUMENT, false, "%s needs %s", d->id, rule->text);
            return rule->uses ? explain(b, rule) : GB_INVALID_ARGUMENT;
        }
    }
    for (unsigned i = 0; i < d->param_count; i++) {
        const gb_param *param = &d->params[i];
        gb_number number = {.type = GB_I64};
        if (param->use != GB_USE_SCALAR && !gb_param_is_input(param))
            GB_TRY(size_array(b, i));
        if (param->variable >= 0)
            number.integer = variables[param->variable];
        else if (param->formula.text)
            GB_TRY(gb_expr_eval(&param->formula, variables, &number.integer, b->err));
        else
            continue;
        GB_TRY(store_scalar(param, number, &b->binding->words[i], b->err));
    }
    return GB_OK;
}

static void start(binder *b, const gb_descriptor *d, gb_binding *binding, gb_error *err)
{
    b->d = d;
    b->matched = NULL;
    b->binding = binding;
    b->known = b->derived = 0;
    b->err = err;
    memset(b->set_by, 0, d->scope.count * sizeof *b->set_by);
}

gb_status gb_bind(const gb_descriptor *d, const gb_given *given, size_t count,
                  const gb_given **matched, gb_binding *binding, gb_error *err)
{
    binder b;
    start(&b, d, binding, err);
    b.matched = matched;
    GB_TRY(gb_match(d, given, count, matched, err));
    GB_TRY(take_given(&b));
    GB_TRY(propagate(&b));
    GB_TRY(apply_defaults(&b));
    return complete(&b);
}

/* The variables that stay as they are when the number of slices changes. */
static uint64_t steady_variables(const gb_descriptor *d)
{
    uint64_t steady = ~gb_bit((unsigned)d->batch);
    for (const gb_param *param = d->params; param < d->params + d->param_count; param++)
        if (param->formula.text && param->variable >= 0)
            steady &= ~gb_bit((unsigned)param->variable);
    return steady;
}

gb_status gb_rebind(const gb_descriptor *d, const gb_binding *from, uint64_t slices, gb_binding *to,
                    gb_error *err)
{
    memcpy(to->variables, from->variables, d->scope.count * sizeof *to->variables);
    memcpy(to->words, from->words, d->param_count * sizeof *to->words);
    to->batch_omitted = false;
    if (slices == gb_binding_slices(d, from))
        return GB_OK;
    binder b;
    start(&b, d, to, err);
    b.known = steady_variables(d);
    learn(&b, (unsigned)d->batch, (int64_t)slices, NULL);
    GB_TRY(propagate(&b));
    return complete(&b);
}

uint64_t gb_binding_slices(const gb_descriptor *d, const gb_binding *binding)
{
    return d->batch >= 0 ? (uint64_t)binding->variables[d->batch] : 1;
}

bool gb_bindings_agree(const gb_descriptor *d, const gb_binding *a, const gb_binding *b)
{
    uint64_t steady = steady_variables(d);
    for (unsigned i = 0; i < d->scope.count; i++)
        if (a->variables[i] != b->variables[i] && (steady & gb_bit(i)))
            return false;
    for (unsigned i = 0; i < d->param_count; i++) {
        const gb_param *param = &d->params[i];
        bool plain = param->use == GB_USE_SCALAR && param->variable < 0 && !param->formula.text;
        if (plain && a->words[i] != b->words[i])
            return false;
    }
    return true;
}

void gb_binding_shape(const gb_descriptor *d, const gb_binding *binding, unsigned index,
                      uint64_t *shape)
{
    const gb_param *param = &d->params[index];
    for (unsigned i = 0; i < param->rank; i++) {
        int64_t size = 0;
        if (param->loose)
            size = (int64_t)(binding->words[index] / gb_type_size(param->type));
        else
            gb_expr_eval(&param->shape[i], binding->variables, &size, NULL); /* held when bound */
        shape[i] = (uint64_t)size;
    }
}
