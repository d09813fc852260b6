#include "daemon/sched/crew.h"

#include <stdlib.h>

#include "daemon/sched/dispatch.h"
#include "daemon/sched/residency.h"
#include "daemon/sched/scheduler.h"

/* A dispatch that is older than this makes a waiting kernel worth another worker. */
#define LONG_DISPATCH (10 * GB_MS)
#define EXTRA_WORKER_IDLE (10 * GB_SECOND)
#define PAUSE_AFTER_FAILED_START (50 * GB_MS)

static bool dismissed;

static unsigned usual_size(const gbd_device *device)
{
    return device->facts.is_gpu ? 1 : device->slots;
}

static unsigned crew_size(const gbd_device *device)
{
    unsigned size = 0;
    gb_list_each (member, &device->crew, gbd_member, link)
        size += member->doom != GBD_CAUSE_RETIRED || device->facts.is_gpu;
    return size;
}

void gbd_member_doom(gbd_member *member, gbd_cause cause, const gb_error *err)
{
    if (member->doom)
        return;
    member->doom = cause;
    if (err)
        member->doom_error = *err;
    gbd_process_kill(member->worker.process, "was replaced");
}

static uint64_t retirement_of(const gbd_member *member)
{
    const gbd_device *device = member->device;
    uint64_t timeout = gbd_settings->workers.idle_timeout;
    if (crew_size(device) > usual_size(device))
        return member->idle_since + GB_MIN(timeout, EXTRA_WORKER_IDLE);
    return GB_MAX(device->last_used, member->idle_since) +
           timeout; /* a spare stays with the rest */
}

static void on_idle(gbd_timer *timer)
{
    gbd_member *member = GB_OWNER(timer, gbd_member, idle);
    if (member->busy || member->doom)
        return;
    if (gbd_residency_holds_sole_copy(member->device))
        member->idle_since = gb_now();
    uint64_t due = retirement_of(member);
    if (gb_now() < due)
        gbd_timer_set(timer, due, on_idle);
    else
        gbd_member_doom(member, GBD_CAUSE_RETIRED, NULL);
}

static void on_grace(gbd_timer *timer)
{
    gbd_member *member = GB_OWNER(timer, gbd_member, grace);
    gbd_log(GBD_INFO, "%s: replacing a worker that runs only abandoned jobs", member->device->id);
    gbd_member_doom(member, GBD_CAUSE_RETIRED, NULL);
}

void gbd_member_review(gbd_member *member)
{
    bool abandoned = member->busy > 0;
    gb_list_each (dispatch, &member->dispatches, gbd_dispatch, link)
        abandoned &= dispatch->wanted == 0;
    if (!abandoned)
        gbd_timer_stop(&member->grace);
    else if (!member->grace.fire)
        gbd_timer_set(&member->grace, gb_now() + gbd_settings->workers.grace, on_grace);
    if (member->busy)
        return;
    member->exclusive = false;
    member->idle_since = gb_now();
    if (!member->idle.fire)
        gbd_timer_set(&member->idle, retirement_of(member), on_idle);
}

static void on_ready(gbd_worker *worker)
{
    gbd_member *member = GB_OWNER(worker, gbd_member, worker);
    gbd_member_review(member);
    gbd_schedule(member->device);
}

static bool on_started(gbd_worker *worker, uint64_t ticket)
{
    return gbd_dispatch_started(GB_OWNER(worker, gbd_member, worker), ticket);
}

static bool on_done(gbd_worker *worker, const gbd_done *done)
{
    return gbd_dispatch_done(GB_OWNER(worker, gbd_member, worker), done);
}

static void start_failed(gbd_device *device, const gb_error *err)
{
    device->next_hire = gb_now() + PAUSE_AFTER_FAILED_START;
    if (gb_list_empty(&device->crew))
        gbd_device_unusable(device, err);
    else
        gbd_log(GBD_DEBUG, "%s: %s", device->id, err->message);
    gbd_schedule(device);
}

static void on_ended(gbd_worker *worker, const gbd_ending *ending);

static bool hire(gbd_device *device)
{
    static const gbd_worker_events EVENTS = {on_ready, on_started, on_done, on_ended};
    gb_error err;
    gbd_member *member = calloc(1, sizeof *member);
    unsigned slots = device->facts.is_gpu ? device->slots : 1;
    gb_status status = member ? gbd_worker_open(&member->worker, device->backend->module,
                                                &device->facts, slots, device->id, &EVENTS, &err)
                              : gb_out_of_memory(&err);
    if (status != GB_OK) {
        free(member);
        start_failed(device, &err);
        return false;
    }
    member->device = device;
    member->slots = slots;
    gb_list_init(&member->dispatches);
    gb_list_append(&device->crew, &member->link);
    return true;
}

static void fill_crew(gbd_device *device)
{
    while (!dismissed && crew_size(device) < usual_size(device) && hire(device))
        continue;
}

static void on_ended(gbd_worker *worker, const gbd_ending *ending)
{
    gbd_member *member = GB_OWNER(worker, gbd_member, worker);
    gbd_device *device = member->device;
    gb_list_remove(&member->link);
    bool unwanted = member->doom == GBD_CAUSE_RETIRED && !member->busy;
    if (!member->doom) {
        member->doom = ending->crashed && worker->ready ? GBD_CAUSE_FAULT : GBD_CAUSE_TROUBLE;
        member->doom_error = worker->refusal;
        if (worker->refusal.code == GB_OK)
            gb_error_format(&member->doom_error,
                            member->doom == GBD_CAUSE_FAULT ? GB_ABORTED : GB_UNAVAILABLE, false,
                            "its worker %s", ending->how);
    }
    if (unwanted) {
        gbd_residency_forget(device);
        gbd_schedule(device);
    } else if (!worker->ready) {
        start_failed(device, &member->doom_error);
    } else {
        device->restarts++;
        /* One that dies before any work is left to be replaced on demand, lest it loop. */
        bool replace = member->used;
        gbd_dispatches_lost(member);
        if (replace && !gbd_breaker_is_open(&device->breaker, gb_now()))
            fill_crew(device);
        gbd_schedule(device);
    }
    gbd_timer_stop(&member->idle);
    gbd_timer_stop(&member->grace);
    free(member);
}

gbd_member *gbd_crew_find(const gbd_device *device, bool suspect, unsigned *free_slots)
{
    gbd_member *found = NULL;
    *free_slots = 0;
    gb_list_each (member, &device->crew, gbd_member, link) {
        if (!member->worker.ready || !gbd_process_listens(member->worker.process) ||
            member->exclusive || (suspect && member->busy))
            continue;
        *free_slots += member->slots - member->busy;
        if (!found && member->busy < member->slots)
            found = member; /* always the first, whose caches are warm */
    }
    *free_slots = GB_MIN(*free_slots, device->slots);
    return found;
}

uint64_t gbd_crew_grow(gbd_device *device, uint64_t now)
{
    if (now < device->next_hire)
        return device->next_hire;
    unsigned size = crew_size(device);
    if (size < usual_size(device)) {
        fill_crew(device);
        return GB_NEVER;
    }
    if (device->facts.is_gpu || size >= gbd_settings->workers.cpu_max || dismissed)
        return GB_NEVER;
    uint64_t newest = 0;
    gb_list_each (member, &device->crew, gbd_member, link) {
        const gbd_dispatch *dispatch = gb_list_first(&member->dispatches, gbd_dispatch, link);
        if (!member->worker.ready)
            return GB_NEVER; /* help is on its way */
        newest = dispatch ? GB_MAX(newest, dispatch->sent_at) : newest;
    }
    if (now < newest + LONG_DISPATCH)
        return newest + LONG_DISPATCH;
    hire(device);
    return GB_NEVER;
}

const char *gbd_device_state(const gbd_device *device)
{
    if (device->breaker.openings)
        return "down";
    if (device->breaker.failures)
        return "failing";
    const char *state = "idle";
    gb_list_each (member, &device->crew, gbd_member, link) {
        if (member->busy)
            return "busy";
        if (member->worker.ready)
            state = "ready";
        else if (strcmp(state, "idle") == 0)
            state = "starting";
    }
    return state;
}

void gbd_crews_dismiss(void)
{
    dismissed = true;
    for (unsigned i = 0; i < gbd_device_count(); i++)
        gb_list_each (member, &gbd_device_at(i)->crew, gbd_member, link)
            gbd_member_doom(member, GBD_CAUSE_RETIRED, NULL);
}
