#include "descriptor/geometry.h"

#include <inttypes.h>

enum {
    MOST_LAUNCHES = 4096
};

static gb_status eval_extent(const gb_extent *extent, const int64_t *variables, int64_t least,
                             uint64_t sizes[3], gb_error *err)
{
    for (unsigned i = 0; i < 3; i++) {
        int64_t size = 1;
        if (i < extent->rank)
            GB_TRY(gb_expr_eval(&extent->sizes[i], variables, &size, err));
        if (size < least)
            return gb_fail(err, GB_INVALID_ARGUMENT, "the launch size '%s' is %" PRId64,
                           extent->sizes[i].text, size);
        sizes[i] = (uint64_t)size;
    }
    return GB_OK;
}

static gb_status eval_extras(const gb_binding *binding, const gb_implementation *impl,
                             gb_geometry *geometry, gb_error *err)
{
    int64_t shared = 0;
    if (impl->shared.text)
        GB_TRY(gb_expr_eval(&impl->shared, binding->variables, &shared, err));
    if (shared < 0)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'shared' is %" PRId64, shared);
    geometry->shared = (uint64_t)shared;
    if (!impl->sizes.offset.rank)
        return GB_OK;
    GB_TRY(eval_extent(&impl->sizes.offset, binding->variables, 0, geometry->offset, err));
    for (unsigned i = impl->sizes.offset.rank; i < 3; i++)
        geometry->offset[i] = 0;
    return GB_OK;
}

gb_status gb_binding_geometry(const gb_binding *binding, const gb_implementation *impl,
                              const gb_resizing *resizing, gb_geometry *geometry, gb_error *err)
{
    gb_resizing own = {&impl->sizes, binding->variables};
    const gb_resizing *total = resizing && resizing->sizes->total.rank ? resizing : &own;
    const gb_resizing *group = resizing && resizing->sizes->group.rank ? resizing : &own;
    unsigned group_rank = group->sizes->group.rank;
    *geometry = (gb_geometry){.rank = GB_MAX(total->sizes->total.rank, group_rank)};
    uint64_t *threads = geometry->threads;
    GB_TRY(eval_extent(&total->sizes->total, total->variables, 0, threads, err));
    if (group_rank)
        GB_TRY(eval_extent(&group->sizes->group, group->variables, 1, geometry->group, err));
    else if (total->sizes->total_counts_groups)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'groups' needs a 'group' size");
    for (unsigned i = 0; i < group_rank; i++)
        threads[i] = total->sizes->total_counts_groups
                         ? gb_multiply_saturating(threads[i], geometry->group[i])
                         : gb_round_up(threads[i], geometry->group[i]);
    if (gb_shape_elements(threads, 3) > INT64_MAX)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the launch has more than 2^63 threads");
    return eval_extras(binding, impl, geometry, err);
}

static gb_status check_geometry(const gb_descriptor *d, const gb_binding *binding,
                                const gb_resizing *resizing, gb_error *err)
{
    gb_geometry geometry;
    for (gb_target target = GB_TARGET_CUDA; target < GB_TARGETS; target++)
        if (d->implementations[target])
            GB_TRY(
                gb_binding_geometry(binding, d->implementations[target], resizing, &geometry, err));
    return GB_OK;
}

gb_status gb_check_launches(const gb_descriptor *d, const gb_binding *binding,
                            const gb_resizing *resizing, gb_error *err)
{
    uint64_t slices = gb_binding_slices(d, binding);
    if (slices <= d->max_batch)
        return check_geometry(d, binding, resizing, err);
    uint64_t most = resizing && resizing->sizes->total.rank ? 1 : MOST_LAUNCHES;
    if (gb_divide_up(slices, d->max_batch) > most)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%" PRIu64 " slices are more than %" PRIu64 " launches of %" PRIu64
                       "; split the job",
                       slices, most, d->max_batch);
    uint64_t pieces[] = {d->max_batch, slices % d->max_batch};
    for (size_t i = 0; i < GB_COUNT(pieces) && pieces[i]; i++) {
        gb_any_binding room;
        gb_binding piece = {room.variables, room.words, false};
        GB_TRY(gb_rebind(d, binding, pieces[i], &piece, err));
        GB_TRY(check_geometry(d, &piece, resizing, err));
    }
    return GB_OK;
}

bool gb_fixed_group(const gb_sizes *sizes, uint64_t group[3])
{
    for (unsigned i = 0; i < sizes->group.rank; i++)
        if (sizes->group.sizes[i].uses)
            return false;
    return sizes->group.rank && eval_extent(&sizes->group, NULL, 1, group, NULL) == GB_OK;
}
