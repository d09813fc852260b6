#include "daemon/pool/builder.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/units.h"
#include "daemon/config.h"
#include "daemon/loop/loop.h"

enum {
    NICENESS = 10
};

struct gbd_build {
    gbd_build_request request;
    gb_list link;
    bool has_started;
    gbd_worker worker;
    gbd_timer timeout;
};

static gb_list waiting = {&waiting, &waiting};
static gb_list started = {&started, &started};
static uint64_t running;
static bool stopped;
static gbd_task starter;

static void start_waiting(gbd_task *task);

void gbd_build_cancel(gbd_build *build)
{
    if (!build)
        return;
    running -= build->has_started;
    gb_list_remove(&build->link);
    gbd_timer_stop(&build->timeout);
    gbd_worker_close(&build->worker);
    free(build);
    gbd_defer(&starter, start_waiting);
}

static void finish(gbd_build *build, const gbd_build_result *result)
{
    gbd_build_request request = build->request;
    gbd_build_cancel(build);
    request.done(request.context, result);
}

static void on_timeout(gbd_timer *timer)
{
    gbd_build_result result = {0};
    gb_error_format(&result.outcome, GB_DEADLINE_EXCEEDED, false,
                    "compiling and loading it took over %s",
                    gb_show_duration(gbd_settings->workers.compile_timeout).text);
    finish(GB_OWNER(timer, gbd_build, timeout), &result);
}

static void on_ready(gbd_worker *worker)
{
    gbd_build *build = GB_OWNER(worker, gbd_build, worker);
    gbd_timer_set(&build->timeout, gb_now() + gbd_settings->workers.compile_timeout, on_timeout);
    gbd_worker_dispatch(worker, &build->request.kernel, (gb_order_dispatch){.kernel_count = 1},
                        &(gbd_steps){0});
}

static bool on_started(gbd_worker *worker, uint64_t ticket)
{
    (void)worker;
    return ticket == 0;
}

static bool on_done(gbd_worker *worker, const gbd_done *done)
{
    gb_status code = (gb_status)done->report.code;
    gbd_build_result result = {
        .device_trouble = code == GB_UNAVAILABLE || code == GB_RESOURCE_EXHAUSTED,
        .log = done->log,
    };
    gb_error_format(&result.outcome, code, false, "%.*s", (int)done->message.size,
                    (const char *)done->message.data);
    finish(GB_OWNER(worker, gbd_build, worker), &result);
    return true;
}

static void on_ended(gbd_worker *worker, const gbd_ending *ending)
{
    gbd_build_result result = {worker->refusal, !worker->ready || !ending->crashed, {0}};
    if (result.outcome.code == GB_OK)
        gb_error_format(&result.outcome, result.device_trouble ? GB_UNAVAILABLE : GB_ABORTED, false,
                        "the worker that compiles and loads it %s", ending->how);
    finish(GB_OWNER(worker, gbd_build, worker), &result);
}

static void start_waiting(gbd_task *task)
{
    static const gbd_worker_events EVENTS = {on_ready, on_started, on_done, on_ended};
    (void)task;
    while (!stopped && !gb_list_empty(&waiting) && running < gbd_settings->workers.compilers) {
        gbd_build *build = GB_OWNER(gb_list_shift(&waiting), gbd_build, link);
        gbd_build_result result = {.device_trouble = true};
        gb_list_append(&started, &build->link);
        build->has_started = true;
        running++;
        if (gbd_worker_open(&build->worker, build->request.module, build->request.device, 1,
                            "compile", &EVENTS, &result.outcome) == GB_OK)
            setpriority(PRIO_PGRP, (id_t)gbd_process_id(build->worker.process), NICENESS);
        else
            finish(build, &result);
    }
}

gbd_build *gbd_build_start(const gbd_build_request *request)
{
    gbd_build *build = calloc(1, sizeof *build);
    if (!build)
        return NULL;
    build->request = *request;
    gb_list_append(&waiting, &build->link);
    gbd_defer(&starter, start_waiting);
    return build;
}

void gbd_builds_stop(void)
{
    stopped = true;
    gb_list_each (build, &started, gbd_build, link) {
        gbd_timer_stop(&build->timeout);
        gbd_worker_close(&build->worker);
    }
}
