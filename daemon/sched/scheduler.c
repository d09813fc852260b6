#include "daemon/sched/scheduler.h"

#include <stdlib.h>

#include "daemon/sched/choice.h"
#include "daemon/sched/dispatch.h"
#include "daemon/sched/residency.h"

/* A compiler can fail for want of time or memory, so a failure is not believed for ever. */
#define BUILD_FAILURE_LIFETIME (10 * GB_SECOND)

static void fail_out_of_memory(gbd_job *job)
{
    gb_error err;
    (void)gb_out_of_memory(&err);
    gbd_job_end(job, &err);
}

static gbd_job *shift_job(gb_list *jobs)
{
    return gb_list_empty(jobs) ? NULL : GB_OWNER(gb_list_shift(jobs), gbd_job, link);
}

static void place(gbd_job *job, uint64_t now);

/* The station of the first part that is not built for the job's device, or NULL. */
static gbd_station *unbuilt_station(const gbd_job *job)
{
    for (unsigned i = 0; i < job->kernel->part_count; i++) {
        gbd_station *station = gbd_station_of(job->kernel->parts[i], job->device);
        if (station->state != GBD_BUILT)
            return station;
    }
    return NULL;
}

// NOLINTBEGIN(misc-no-recursion): a job is placed again only with one device fewer to choose from
/* Hands on a job whose builds have been started, or has it wait for one. */
static void pass_stations(gbd_job *job, const gbd_client **told)
{
    gbd_station *station = unbuilt_station(job);
    gbd_build_state state = station ? station->state : GBD_BUILT;
    if (state == GBD_BUILDING) {
        gb_list_append(&station->waiting, &job->link);
    } else if (state == GBD_UNSUPPORTED && job->kind < GBD_JOB_BUILD) {
        place(job, gb_now());
    } else if (state == GBD_BUILD_FAILED || state == GBD_UNSUPPORTED) {
        /* One copy of the log is enough for a client with many jobs waiting. */
        if (*told != job->client)
            gbd_job_set_log(job, (gb_bytes){station->failure->log, strlen(station->failure->log)});
        *told = job->client;
        gbd_job_end(job, &station->failure->error);
    } else if (state == GBD_COLD) {
        gbd_retry(job, &(gb_error){GB_UNAVAILABLE, .message = "a compiler could not be started"});
    } else if (job->kind == GBD_JOB_BUILD) {
        gbd_job_end(job, NULL);
    } else if (job->uses_buffers && !gbd_residency_prepare(job)) {
        return;
    } else if (gbd_flow_add(job)) {
        gbd_schedule(job->device);
    } else {
        fail_out_of_memory(job);
    }
}

static bool record_failure(gbd_station *station, const gbd_device *device,
                           const gbd_build_result *result)
{
    free(station->failure);
    station->failure = calloc(1, sizeof *station->failure + result->log.size + 1);
    if (!station->failure)
        return false;
    station->failure->error = result->outcome;
    station->failure->at = gb_now();
    if (result->log.size)
        memcpy(station->failure->log, result->log.data, result->log.size);
    gb_error_prefix(&station->failure->error, "%s on %s", station->kernel->descriptor.id,
                    device->id);
    gbd_log(GBD_INFO, "%s", station->failure->error.message);
    return true;
}

static void on_built(void *context, const gbd_build_result *result)
{
    gbd_station *station = context;
    gbd_kernel *kernel = gbd_kernel_retain(station->kernel);
    gbd_device *device = gbd_device_at((unsigned)(station - kernel->stations));
    station->build = NULL;
    station->state = result->outcome.code == GB_OK ? GBD_BUILT
                     : result->device_trouble || !record_failure(station, device, result) ? GBD_COLD
                     : result->outcome.code == GB_UNIMPLEMENTED ? GBD_UNSUPPORTED
                                                                : GBD_BUILD_FAILED;
    if (station->state == GBD_COLD)
        gbd_trouble(device, &result->outcome);
    const gbd_client *told = NULL;
    for (gbd_job *job; (job = shift_job(&station->waiting));) {
        if (station->state == GBD_COLD)
            gbd_retry(job, &result->outcome);
        else
            pass_stations(job, &told);
    }
    gbd_kernel_release(kernel);
}

static bool is_built_in_native(const gbd_kernel *kernel, const gbd_device *device)
{
    const gb_implementation *impl = gbd_kernel_implementation(kernel, &device->facts);
    return impl->target == GB_TARGET_NATIVE && !impl->source.content.size;
}

static void activate(gbd_kernel *part, const gbd_job *job, uint64_t now)
{
    const gbd_device *device = job->device;
    gbd_station *station = gbd_station_of(part, device);
    if (station->state == GBD_BUILD_FAILED && now > station->failure->at + BUILD_FAILURE_LIFETIME)
        station->state = GBD_COLD;
    if (station->state != GBD_COLD)
        return;
    if (is_built_in_native(part, device) && job->kind != GBD_JOB_BUILD) {
        station->state = GBD_BUILT;
        return;
    }
    gbd_build_request request = {device->backend->module, &device->facts,
                                 gbd_kernel_definition(part, &device->facts), on_built, station};
    station->build = gbd_build_start(&request);
    station->state = station->build ? GBD_BUILDING : GBD_COLD;
}

/* Only a plugin has more to say about a dry run than the daemon knows. */
static bool needs_worker(const gbd_job *job)
{
    if (job->kind != GBD_JOB_DRY_RUN)
        return true;
    const gb_implementation *impl = gbd_kernel_implementation(job->kernel, &job->device->facts);
    return impl && impl->target == GB_TARGET_NATIVE && job->device->facts.unified &&
           impl->source.content.size;
}

static void send_to(gbd_device *device, gbd_job *job, uint64_t now)
{
    gbd_device_burden(device, job);
    if (!needs_worker(job)) {
        gbd_job_end(job, NULL);
        return;
    }
    if (job->kind == GBD_JOB_RUN)
        gbd_device_breaker_probe(&device->breaker, &gbd_settings->device_breaker, now);
    for (unsigned i = 0; i < job->kernel->part_count; i++)
        activate(job->kernel->parts[i], job, now);
    pass_stations(job, &(const gbd_client *){NULL});
}

static void place(gbd_job *job, uint64_t now)
{
    gbd_device_unburden(job);
    gbd_device *device = gbd_choose_device(job, now);
    if (device)
        send_to(device, job, now);
}
// NOLINTEND(misc-no-recursion)

static void on_granted(gbd_hold *hold)
{
    gbd_resume(GB_OWNER(hold, gbd_job, hold));
}

void gbd_submit(gbd_job *job)
{
    job->admitted_at = gbd_turn_time();
    job->solo |= job->kind != GBD_JOB_RUN || job->runs_once || job->kernel->descriptor.prints;
    gbd_actor_touch(job->kernel->actor, job->admitted_at);
    if (gbd_hold_await(&job->hold, on_granted))
        place(job, job->admitted_at);
}

void gbd_resume(gbd_job *job)
{
    place(job, gb_now());
}

void gbd_requeue(gbd_job *job)
{
    send_to(job->device, job, gb_now());
}

static void on_backoff(gbd_timer *timer)
{
    place(GB_OWNER(timer, gbd_job, backoff), gb_now());
}

void gbd_retry(gbd_job *job, const gb_error *cause)
{
    const gbd_retry_policy *policy = &gbd_settings->retry;
    gbd_history *history = &job->history;
    gbd_device_unburden(job);
    job->attempts = ++history->failures;
    history->failed_devices |= gb_bit(job->device->index);
    history->failed_on_gpu |= job->device->facts.is_gpu;
    if (history->failures >= policy->attempts) {
        gb_error err;
        gb_error_format(&err, cause->code == GB_RESOURCE_EXHAUSTED ? cause->code : GB_UNAVAILABLE,
                        false, "%s failed in %u attempts, the last on %s: %s",
                        job->kernel->descriptor.id, job->attempts, job->device->id, cause->message);
        gbd_job_end(job, &err);
        return;
    }
    uint64_t now = gb_now();
    const gbd_device *next = gbd_choose_device(job, now);
    if (next) /* even a wait of 0 goes through the timer, so that nothing here recurses */
        gbd_timer_set(&job->backoff,
                      now + gbd_retry_delay(policy, history, next->index, arc4random()),
                      on_backoff);
}

void gbd_place_anew(gbd_device *device)
{
    gb_list jobs;
    gb_list_init(&jobs);
    gbd_flows_evict(device, &jobs);
    uint64_t now = gb_now();
    for (gbd_job *job; (job = shift_job(&jobs));)
        place(job, now);
}

void gbd_trouble(gbd_device *device, const gb_error *cause)
{
    if (gbd_device_failed(device, cause))
        gbd_place_anew(device);
}

void gbd_device_unusable(gbd_device *device, const gb_error *cause)
{
    gb_list jobs;
    gb_list_init(&jobs);
    gbd_flows_evict(device, &jobs);
    gbd_device_failed(device, cause);
    for (gbd_job *job; (job = shift_job(&jobs));)
        gbd_retry(job, cause);
}

void gbd_abandon(gbd_job *job, const gb_error *why)
{
    if (job->has_ended)
        return;
    gbd_timer_stop(&job->backoff);
    if (job->dispatch) {
        job->dispatch->wanted--;
        gbd_member_review(job->dispatch->member);
    } else if (job->flow) {
        gbd_schedule(job->device); /* it may have been holding others back */
        gbd_flow_remove(job->flow, job);
    } else {
        gb_list_remove(&job->link);
    }
    gbd_job_end(job, why);
}

static void on_wake(gbd_timer *timer)
{
    gbd_schedule(GB_OWNER(timer, gbd_device, wake));
}

static void fill_slots(gbd_task *task)
{
    gbd_device *device = GB_OWNER(task, gbd_device, pass);
    uint64_t now = gb_now();
    uint64_t wake = GB_NEVER;
    for (gbd_flow *flow; (flow = gbd_flow_choose(device, now, &wake));) {
        unsigned free_slots;
        gbd_member *member = gbd_crew_find(device, gbd_flow_head(flow)->suspect, &free_slots);
        if (!member) {
            uint64_t again = gbd_crew_grow(device, now);
            wake = GB_MIN(wake, again);
            break;
        }
        gbd_dispatch_start(member, flow, free_slots, now);
    }
    gbd_timer_set(&device->wake, wake, on_wake);
}

void gbd_schedule(gbd_device *device)
{
    gbd_defer(&device->pass, fill_slots);
}
