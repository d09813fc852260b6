#include "daemon/sched/flow.h"

#include <stdlib.h>

static gbd_flow *flow_for(const gbd_job *job)
{
    gb_list_each (flow, &job->client->flows, gbd_flow, client_link)
        if (flow->kernel == job->kernel && flow->device == job->device &&
            flow->priority == job->priority)
            return flow;
    gbd_flow *flow = malloc(sizeof *flow);
    if (!flow)
        return NULL;
    *flow = (gbd_flow){.device = job->device,
                       .kernel = job->kernel,
                       .client = job->client,
                       .priority = job->priority};
    gb_list_init(&flow->jobs);
    gb_list_append(&job->device->flows, &flow->device_link);
    gb_list_append(&job->client->flows, &flow->client_link);
    return flow;
}

bool gbd_flow_add(gbd_job *job)
{
    job->flow = flow_for(job);
    if (!job->flow)
        return false;
    (job->attempts ? gb_list_prepend : gb_list_append)(&job->flow->jobs, &job->link);
    gbd_station *station = gbd_station_of(job->kernel, job->device);
    station->queued_jobs++;
    station->queued_slices += gbd_job_slices(job);
    station->queued_ns += job->estimate.ns;
    job->device->queued++;
    return true;
}

bool gbd_flow_remove(gbd_flow *flow, gbd_job *job)
{
    gbd_station *station = gbd_station_of(job->kernel, job->device);
    station->queued_jobs--;
    station->queued_slices -= gbd_job_slices(job);
    station->queued_ns -= job->estimate.ns;
    job->device->queued--;
    job->flow = NULL;
    gb_list_remove(&job->link);
    if (!gb_list_empty(&flow->jobs))
        return false;
    gb_list_remove(&flow->device_link);
    gb_list_remove(&flow->client_link);
    free(flow);
    return true;
}

static uint64_t ready_at(const gbd_flow *flow)
{
    const gb_descriptor *d = &flow->kernel->descriptor;
    const gbd_station *station = gbd_station_of(flow->kernel, flow->device);
    /* Workers beyond the device's slots are for the other kernels. */
    if (station->running >= flow->device->slots)
        return GB_NEVER;
    uint64_t at = gbd_kernel_paused_until(flow->kernel, flow->client->principal);
    bool wants_company = d->max_delay && station->queued_slices < d->max_batch &&
                         station->queued_jobs < gbd_settings->actors.dispatch_jobs &&
                         !gbd_flow_head(flow)->solo;
    return wants_company ? GB_MAX(at, gbd_flow_head(flow)->admitted_at + d->max_delay) : at;
}

gbd_flow *gbd_flow_choose(const gbd_device *device, uint64_t now, uint64_t *wake)
{
    gbd_flow *best = NULL;
    gbd_claim best_claim = {0};
    gb_list_each (flow, &device->flows, gbd_flow, device_link) {
        uint64_t at = ready_at(flow);
        if (at > now) {
            *wake = GB_MIN(*wake, at);
            continue;
        }
        gbd_claim claim = {flow->priority, flow->client->principal->share,
                           flow->kernel->actor->share, flow->client->share};
        if (!best || gbd_claim_beats(&claim, &best_claim)) {
            best = flow;
            best_claim = claim;
        }
    }
    return best;
}

void gbd_flows_evict(gbd_device *device, gb_list *jobs)
{
    gb_list_each (flow, &device->flows, gbd_flow, device_link) {
        for (bool last = false; !last;) {
            gbd_job *job = gbd_flow_head(flow);
            last = gbd_flow_remove(flow, job);
            gb_list_append(jobs, &job->link);
        }
    }
}
