#include "daemon/sched/batch.h"

#include "daemon/policy/batching.h"

enum {
    /* How many of the latest groups a job tries to join, which keeps grouping linear. */
    GROUPS_TRIED = 8
};

typedef struct batch {
    const gb_descriptor *descriptor;
    const gb_implementation *implementation;
    const gbd_estimator *estimator;
    gbd_batch_budget budget;
    gb_list *jobs;
    gb_vec *groups;
    gbd_estimate estimate; /* of the latest job, whose size is this: */
    uint64_t estimated_elements;
} batch;

static bool same_content(gbd_span a, gbd_span b)
{
    return a.size == b.size && (!a.size || (a.block == b.block && a.offset == b.offset) ||
                                memcmp(gbd_span_data(a), gbd_span_data(b), a.size) == 0);
}

/* Jobs that are queued together both hold their buffers, and so see the same content. */
static bool can_share(const gb_param *param, const gbd_array *a, const gbd_array *b)
{
    if (a->access.buffer || b->access.buffer)
        return !param->batched && a->access.buffer == b->access.buffer && a->offset == b->offset;
    return param->batched || same_content(a->input, b->input);
}

/* Whether the larger launch is still valid, and keeps its group size, which PoCL compiles for. */
static bool can_launch(const batch *b, const gbd_job *first, uint64_t slices)
{
    gb_any_binding room;
    gb_binding fused = {room.variables, room.words, false};
    if (gb_rebind(b->descriptor, &first->binding, slices, &fused, NULL) != GB_OK)
        return false;
    if (first->graph) {
        gb_arena arena = {0};
        gb_status status = gb_graph_bind(first->kernel->graph, &fused, &first->graph->call, &arena,
                                         &(gb_graph_run){0}, NULL);
        gb_arena_free(&arena);
        return status == GB_OK;
    }
    if (b->implementation->target == GB_TARGET_NATIVE)
        return true;
    gb_geometry before;
    gb_geometry after;
    return gb_binding_geometry(&first->binding, b->implementation, NULL, &before, NULL) == GB_OK &&
           gb_binding_geometry(&fused, b->implementation, NULL, &after, NULL) == GB_OK &&
           memcmp(before.group, after.group, sizeof before.group) == 0;
}

static bool can_join(const batch *b, const gbd_group *group, const gbd_job *job)
{
    const gb_descriptor *d = b->descriptor;
    if (d->batch < 0 || !gb_bindings_agree(d, &group->first->binding, &job->binding))
        return false;
    const gb_graph_model *graph = job->kernel->graph;
    if (graph && !(graph->fuses &&
                   gb_graph_calls_agree(graph, &group->first->graph->call, &job->graph->call)))
        return false;
    for (unsigned i = 0; i < d->param_count; i++)
        if (!can_share(&d->params[i], &group->first->arrays[i], &job->arrays[i]))
            return false;
    return gb_range_fits(group->slices, gbd_job_slices(job), d->max_batch);
}

/* Nearly every group is valid, so each is checked once, whole, and halved if it is not. */
static void halve_invalid_groups(batch *b)
{
    for (size_t i = 0; i < b->groups->size / sizeof(gbd_group) && !b->groups->failed;) {
        gbd_group *group = (gbd_group *)b->groups->data + i;
        if (group->count == 1 || can_launch(b, group->first, group->slices)) {
            i++;
            continue;
        }
        gbd_group rest = *group;
        *group = (gbd_group){.first = rest.first};
        do {
            group->last = rest.first;
            group->count++;
            group->slices += gbd_job_slices(rest.first);
            rest.first = rest.first->fused_next;
            rest.count--;
        } while (group->count < rest.count);
        group->last->fused_next = NULL;
        rest.slices -= group->slices;
        gb_vec_append(b->groups, &rest, sizeof rest);
    }
}

static void take(batch *b, gbd_job *job)
{
    gbd_flow_remove(job->flow, job);
    gb_list_append(b->jobs, &job->link);
    job->fused_next = NULL;

    gbd_group *groups = b->groups->data;
    size_t count = b->groups->size / sizeof *groups;
    for (size_t i = count; i > 0 && i + GROUPS_TRIED > count; i--) {
        gbd_group *group = &groups[i - 1];
        if (can_join(b, group, job)) {
            group->last = group->last->fused_next = job;
            group->count++;
            group->slices += gbd_job_slices(job);
            return;
        }
    }
    gb_vec_append(b->groups, &(gbd_group){job, job, 1, gbd_job_slices(job)}, sizeof(gbd_group));
}

/* The estimate is made anew, since much may have been learned while the job waited. */
static bool affords(batch *b, const gbd_job *job)
{
    if (job->elements != b->estimated_elements)
        b->estimate = gbd_estimator_predict(b->estimator, b->estimated_elements = job->elements);
    return !job->solo && gbd_batch_spend(&b->budget, b->estimate, gbd_job_bytes(job));
}

/* Takes from the front of a flow while the budget lasts. True if it took all. */
static bool take_flow(batch *b, gbd_flow *flow)
{
    for (bool last = false; !last;) {
        gbd_job *job = gbd_flow_head(flow);
        if (!affords(b, job))
            return false;
        last = job->link.next == &flow->jobs;
        take(b, job);
    }
    return true;
}

void gbd_batch_take(gbd_flow *flow, unsigned free_slots, uint64_t now, gb_list *jobs,
                    gb_vec *groups)
{
    const gbd_flow key = *flow;
    const gb_descriptor *d = &key.kernel->descriptor;
    const gbd_station *station = gbd_station_of(key.kernel, key.device);
    gbd_job *first = gbd_flow_head(flow);
    gbd_batch_limits limits = {
        gbd_settings->actors.dispatch_time, gbd_settings->actors.dispatch_size,
        gbd_settings->actors.dispatch_jobs, d->batch >= 0 ? gbd_settings->actors.fuse_time : 0};
    gbd_batch_outlook outlook = {gbd_estimator_predict(&station->estimator, first->elements),
                                 station->queued_ns, free_slots, d->timeout, d->max_delay > 0};
    batch b = {d,
               gbd_kernel_implementation(key.kernel, &key.device->facts),
               &station->estimator,
               gbd_batch_budget_for(&limits, &outlook),
               jobs,
               groups,
               outlook.first,
               first->elements};

    gbd_batch_budget whole = b.budget;
    if (!affords(&b, first)) {
        take(&b, first); /* it runs in any case, but alone */
        return;
    }
    b.budget = whole;
    bool has_room = take_flow(&b, flow);
    gb_list_each (other, &key.device->flows, gbd_flow, device_link)
        if (has_room && other->kernel == key.kernel && other->priority == key.priority &&
            gbd_kernel_paused_until(key.kernel, other->client->principal) <= now)
            take_flow(&b, other);
    halve_invalid_groups(&b);
}
