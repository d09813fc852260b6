#include "descriptor/precedent.h"

#include "descriptor/geometry.h"

typedef struct argument {
    unsigned param;
    gb_given given; /* without its pointers */
    uint64_t shape[GB_MAX_RANK];
} argument;

struct gb_precedent {
    const gb_descriptor *descriptor;
    gb_binding binding;
    size_t count; /* SIZE_MAX before the first call */
    argument arguments[];
};

gb_precedent *gb_precedent_new(const gb_descriptor *d, gb_arena *arena)
{
    gb_precedent *p = gb_arena_alloc(arena, sizeof *p + d->param_count * sizeof(argument));
    int64_t *variables = gb_arena_zeroed(arena, d->scope.count, sizeof *variables);
    uint64_t *words = gb_arena_zeroed(arena, d->param_count, sizeof *words);
    if (!p || !variables || !words)
        return NULL;
    *p = (gb_precedent){d, {variables, words, false}, SIZE_MAX};
    return p;
}

static bool is_like(const gb_precedent *p, const argument *known, const gb_given *given)
{
    const gb_given *was = &known->given;
    if (given->kind != was->kind ||
        strcmp(given->name, p->descriptor->params[known->param].name) != 0)
        return false;
    if (given->kind == GB_GIVEN_NUMBER)
        return given->number.type == was->number.type &&
               given->number.natural == was->number.natural;
    bool same = given->type == was->type && given->size == was->size && given->rank == was->rank &&
                given->rank <= GB_MAX_RANK;
    for (size_t i = 0; same && i < given->rank; i++)
        same = given->shape[i] == known->shape[i];
    return same;
}

static void copy_binding(const gb_descriptor *d, gb_binding *to, const gb_binding *from)
{
    memcpy(to->variables, from->variables, d->scope.count * sizeof *to->variables);
    memcpy(to->words, from->words, d->param_count * sizeof *to->words);
    to->batch_omitted = from->batch_omitted;
}

static bool recall(const gb_precedent *p, const gb_given *given, size_t count,
                   const gb_given **matched, gb_binding *binding)
{
    if (count != p->count)
        return false;
    for (unsigned i = 0; i < p->descriptor->param_count; i++)
        matched[i] = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!is_like(p, &p->arguments[i], &given[i]))
            return false;
        matched[p->arguments[i].param] = &given[i];
    }
    copy_binding(p->descriptor, binding, &p->binding);
    return true;
}

/* In a valid call, each argument is for a parameter of its own. */
static void remember(gb_precedent *p, const gb_given *given, size_t count, const gb_given **matched,
                     const gb_binding *binding)
{
    p->count = count;
    for (unsigned i = 0; i < p->descriptor->param_count; i++) {
        if (!matched[i])
            continue;
        argument *known = &p->arguments[matched[i] - given];
        known->param = i;
        known->given = *matched[i];
        known->given.name = NULL;
        known->given.shape = NULL;
        for (size_t r = 0; r < GB_MIN(matched[i]->rank, GB_MAX_RANK); r++)
            known->shape[r] = matched[i]->shape[r];
    }
    copy_binding(p->descriptor, &p->binding, binding);
}

gb_status gb_precedent_bind(gb_precedent *p, const gb_given *given, size_t count,
                            const gb_given **matched, gb_binding *binding, gb_error *err)
{
    if (recall(p, given, count, matched, binding))
        return GB_OK;
    GB_TRY(gb_bind(p->descriptor, given, count, matched, binding, err));
    GB_TRY(gb_check_launches(p->descriptor, binding, NULL, err));
    remember(p, given, count, matched, binding);
    return GB_OK;
}
