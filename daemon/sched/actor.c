#include "daemon/sched/actor.h"

#include <stdlib.h>

#include "base/units.h"

gbd_job_counts gbd_total_counts;
gbd_meters gbd_passing_meters;
uint64_t gbd_refusals[GBD_STATUSES];

/* The breaker of one version for one principal. */
typedef struct offence {
    gb_list link;
    const gbd_principal *principal;
    gbd_breaker breaker;
} offence;

static gb_status link_graph(gbd_kernel *kernel, const Pb__Kernel *wire, gb_find_kernel_fn *find,
                            gb_error *err)
{
    gb_graph_model *graph = gb_arena_alloc(&kernel->arena, sizeof *graph);
    if (!graph)
        return gb_out_of_memory(err);
    GB_TRY(gb_graph_parse(wire, find, &kernel->arena, &kernel->descriptor, graph, err));
    kernel->parts = gb_arena_zeroed(&kernel->arena, graph->part_count, sizeof(void *));
    if (!kernel->parts)
        return gb_out_of_memory(err);
    for (; kernel->part_count < graph->part_count; kernel->part_count++)
        kernel->parts[kernel->part_count] = gbd_kernel_retain(
            GB_OWNER(gb_unconst(graph->parts[kernel->part_count]), gbd_kernel, descriptor));
    kernel->graph = graph;
    return GB_OK;
}

static gb_status parse(gbd_kernel *kernel, gb_bytes packed, gb_find_kernel_fn *find, gb_error *err)
{
    kernel->packed =
        (gb_bytes){gb_arena_copy(&kernel->arena, packed.data, packed.size), packed.size};
    if (!kernel->packed.data)
        return gb_out_of_memory(err);
    kernel->hash = gb_hash_more((gb_hash){0}, packed.data, packed.size);
    Pb__Kernel *wire;
    GB_TRY(gb_wire_unpack(&kernel->arena, &pb__kernel__descriptor, packed.data, packed.size, &wire,
                          err));
    kernel->is_graph = wire->graph;
    if (kernel->is_graph)
        return find ? link_graph(kernel, wire, find, err)
                    : gb_descriptor_begin(wire, &kernel->arena, &kernel->descriptor,
                                          &(gb_params){0}, err);
    kernel->parts = gb_arena_copy(&kernel->arena, &kernel, sizeof(void *));
    kernel->part_count = 1;
    return kernel->parts ? gb_descriptor_parse(wire, &kernel->arena, &kernel->descriptor, err)
                         : gb_out_of_memory(err);
}

gb_status gbd_kernel_link(gb_bytes packed, gb_find_kernel_fn *find, gbd_kernel **out, gb_error *err)
{
    gbd_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return gb_out_of_memory(err);
    kernel->references = 1;
    gb_list_init(&kernel->offences);
    for (size_t i = 0; i < GBD_MAX_DEVICES; i++) {
        kernel->stations[i].kernel = kernel;
        gb_list_init(&kernel->stations[i].waiting);
    }
    gb_status status = parse(kernel, packed, find, err);
    if (status == GB_OK &&
        !(kernel->precedent = gb_precedent_new(&kernel->descriptor, &kernel->arena)))
        status = gb_out_of_memory(err);
    if (status == GB_OK)
        *out = kernel;
    else
        gbd_kernel_release(kernel);
    return status;
}

gb_status gbd_kernel_new(gb_bytes packed, gbd_kernel **out, gb_error *err)
{
    return gbd_kernel_link(packed, NULL, out, err);
}

gb_status gbd_kernel_enrol(gbd_kernel *kernel, const gbd_kernel *sibling, gb_error *err)
{
    static uint64_t last_id;
    kernel->actor = sibling ? sibling->actor : calloc(1, sizeof *kernel->actor);
    if (!kernel->actor)
        return gb_out_of_memory(err);
    if (!sibling) {
        gb_list_init(&kernel->actor->versions);
        kernel->actor->meters = &kernel->actor->own_meters;
    }
    gb_list_append(&kernel->actor->versions, &kernel->link);
    kernel->id = ++last_id;
    return GB_OK;
}

gbd_kernel *gbd_kernel_retain(gbd_kernel *kernel)
{
    kernel->references++;
    return kernel;
}

static void leave_actor(gbd_kernel *kernel)
{
    gbd_workers_forget_kernel(kernel->id);
    gb_list_remove(&kernel->link);
    if (gb_list_empty(&kernel->actor->versions)) {
        gbd_timer_stop(&kernel->actor->idle);
        free(kernel->actor);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): a graph's parts are no graphs
void gbd_kernel_release(gbd_kernel *kernel)
{
    if (!kernel || --kernel->references)
        return;
    if (kernel->actor)
        leave_actor(kernel);
    for (size_t i = 0; i < GBD_MAX_DEVICES; i++) {
        gbd_build_cancel(kernel->stations[i].build);
        free(kernel->stations[i].failure);
    }
    for (unsigned i = 0; kernel->graph && i < kernel->part_count; i++)
        gbd_kernel_release(kernel->parts[i]);
    gb_arena_free(&kernel->arena);
    free(kernel);
}

const gb_implementation *gbd_kernel_implementation(const gbd_kernel *kernel,
                                                   const gb_device_facts *device)
{
    const gb_implementation *const *all = kernel->descriptor.implementations;
    if (device->target == GB_TARGET_OPENCL_CPU && !all[GB_TARGET_OPENCL_CPU])
        return all[GB_TARGET_OPENCL];
    if (device->runs_cuda && !all[device->target])
        return all[GB_TARGET_CUDA];
    return all[device->target];
}

gbd_definition gbd_kernel_definition(const gbd_kernel *kernel, const gb_device_facts *device)
{
    return (gbd_definition){kernel->id, gbd_kernel_implementation(kernel, device)->target,
                            kernel->packed};
}

static offence *find_offence(const gbd_kernel *kernel, const gbd_principal *principal)
{
    gb_list_each (each, &kernel->offences, offence, link)
        if (each->principal == principal)
            return each;
    return NULL;
}

void gbd_kernel_convict(gbd_kernel *kernel, const gbd_principal *principal, uint64_t now)
{
    kernel->actor->counts.faults++;
    gbd_total_counts.faults++;
    offence *record = find_offence(kernel, principal);
    if (!record) {
        record = gb_arena_zeroed(&kernel->arena, 1, sizeof *record);
        if (!record)
            return;
        record->principal = principal;
        gb_list_append(&kernel->offences, &record->link);
    }
    if (gbd_kernel_breaker_fail(&record->breaker, &gbd_settings->kernel_breaker, now))
        gbd_log(GBD_WARNING, "%s keeps faulting for %s, whose calls of it pause for %s",
                kernel->descriptor.id, principal->name,
                gb_show_duration(record->breaker.open_until - now).text);
}

uint64_t gbd_kernel_paused_until(const gbd_kernel *kernel, const gbd_principal *principal)
{
    const offence *record = find_offence(kernel, principal);
    uint64_t until = record ? record->breaker.open_until : 0;
    for (unsigned i = 0; kernel->graph && i < kernel->part_count; i++)
        if ((record = find_offence(kernel->parts[i], principal)))
            until = GB_MAX(until, record->breaker.open_until);
    return until;
}

unsigned gbd_kernel_pauses(const gbd_kernel *kernel, uint64_t now)
{
    unsigned count = 0;
    gb_list_each (each, &kernel->offences, offence, link)
        count += each->breaker.open_until > now;
    return count;
}

static void on_idle(gbd_timer *timer)
{
    gbd_actor *actor = GB_OWNER(timer, gbd_actor, idle);
    uint64_t now = gb_now();
    if (actor->mailbox.jobs || actor->dispatches)
        actor->last_used = now;
    uint64_t due = actor->last_used + gbd_settings->actors.idle_timeout;
    if (now < due) {
        gbd_timer_set(timer, due, on_idle);
        return;
    }
    actor->active = false;
    gb_list_each (kernel, &actor->versions, gbd_kernel, link)
        gbd_workers_forget_kernel(kernel->id);
}

void gbd_actor_touch(gbd_actor *actor, uint64_t now)
{
    actor->last_used = now;
    if (!actor->active)
        gbd_timer_set(&actor->idle, now + gbd_settings->actors.idle_timeout, on_idle);
    actor->active = true;
}
