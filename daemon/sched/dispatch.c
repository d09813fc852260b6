#include "daemon/sched/dispatch.h"

#include <stdlib.h>

#include "base/units.h"
#include "daemon/sched/plan.h"
#include "daemon/sched/residency.h"
#include "daemon/sched/scheduler.h"
#include "graph/times.h"

static void on_watchdog(gbd_timer *timer)
{
    gbd_dispatch *dispatch = GB_OWNER(timer, gbd_dispatch, watchdog);
    gb_error err;
    if (dispatch->loading)
        gb_error_format(&err, GB_DEADLINE_EXCEEDED, false, "loading it took over %s",
                        gb_show_duration(gbd_settings->workers.compile_timeout).text);
    else
        gb_error_format(&err, GB_DEADLINE_EXCEEDED, false, "it ran past its time limit of %s",
                        gb_show_duration(dispatch->kernel->descriptor.timeout).text);
    dispatch->scene.overdue = !dispatch->loading && !dispatch->member->doom;
    gbd_member_doom(dispatch->member, GBD_CAUSE_FAULT, &err);
}

static void arm_watchdog(gbd_dispatch *dispatch, uint64_t now)
{
    uint64_t limit = dispatch->loading ? gbd_settings->workers.compile_timeout
                                       : dispatch->kernel->descriptor.timeout;
    gbd_timer_set(&dispatch->watchdog, now + limit, on_watchdog);
}

static void board(gbd_dispatch *dispatch, gbd_job *job, uint64_t now)
{
    gbd_member *member = dispatch->member;
    job->references++;
    job->dispatch = dispatch;
    job->attempts = job->history.failures + 1;
    job->queue_ns = now - job->admitted_at;
    dispatch->count++;
    member->exclusive |= job->suspect;
    dispatch->careful = job->suspect && job->graph;
    job->was_dispatched = true;
    for (unsigned i = 0; i < job->kernel->descriptor.param_count; i++) {
        const gbd_array *array = &job->arrays[i];
        gbd_worker_share(&member->worker, array->access.buffer ? array->access.buffer->host.block
                                                               : array->input.block);
    }
}

static void send_dispatch(gbd_dispatch *dispatch, const gbd_plan *plan, uint64_t now)
{
    gbd_member *member = dispatch->member;
    gbd_device *device = member->device;
    gb_list_each (job, &dispatch->jobs, gbd_job, link)
        board(dispatch, job, now);
    dispatch->wanted = dispatch->count;
    dispatch->work = plan->work;
    dispatch->work_offset = plan->work_offset;
    dispatch->scene =
        (gbd_scene){.alone = dispatch->count == 1 && !member->busy, .fresh = !member->used};
    gb_list_each (other, &member->dispatches, gbd_dispatch, link)
        other->scene.alone = false;
    gb_list_append(&member->dispatches, &dispatch->link);
    member->busy++;
    member->used = true;
    gbd_station_of(dispatch->kernel, device)->running++;
    device->running += dispatch->count;
    device->dispatches++;
    device->last_used = now;

    gbd_worker_share(&member->worker, plan->work);
    gbd_definition parts[GB_MOST_PARTS];
    for (unsigned i = 0; i < dispatch->kernel->part_count; i++) {
        parts[i] = gbd_kernel_definition(dispatch->kernel->parts[i], &device->facts);
        dispatch->kernel->parts[i]->actor->dispatches++;
    }
    gb_order_dispatch order = {.ticket = dispatch->ticket,
                               .work_block = plan->work ? plan->work->id : 0,
                               .work_offset = plan->work_offset,
                               .kernel_count = dispatch->kernel->part_count,
                               .careful = dispatch->careful};
    dispatch->loading = gbd_worker_dispatch(&member->worker, parts, order, &plan->steps);
    arm_watchdog(dispatch, now);
    gbd_member_review(member);
}

void gbd_dispatch_start(gbd_member *member, gbd_flow *flow, unsigned free_slots, uint64_t now)
{
    /* Kept between dispatches for their memory. */
    static gb_vec groups;
    static gbd_plan plan;
    static uint64_t last_ticket;

    gb_error err;
    gbd_dispatch *dispatch = malloc(sizeof *dispatch);
    if (!dispatch) {
        (void)gb_out_of_memory(&err);
        gbd_abandon(gbd_flow_head(flow), &err);
        return;
    }
    *dispatch = (gbd_dispatch){
        .ticket = ++last_ticket, .member = member, .kernel = flow->kernel, .sent_at = now};
    gb_list_init(&dispatch->jobs);
    gb_vec_clear(&groups);
    gbd_batch_take(flow, free_slots, now, &dispatch->jobs, &groups);
    gb_status status = groups.failed ? gb_out_of_memory(&err)
                                     : gbd_plan_make(&plan, member->device, groups.data,
                                                     groups.size / sizeof(gbd_group), &err);
    if (status == GB_OK) {
        send_dispatch(dispatch, &plan, now);
        return;
    }
    while (!gb_list_empty(&dispatch->jobs)) {
        gbd_job *job = GB_OWNER(gb_list_shift(&dispatch->jobs), gbd_job, link);
        bool was_solo = job->solo;
        job->solo = true;
        if (was_solo)
            gbd_job_end(job, &err);
        else
            gbd_requeue(job); /* it may not be the one at fault */
    }
    free(dispatch);
}

static gbd_dispatch *find(const gbd_member *member, uint64_t ticket)
{
    gb_list_each (dispatch, &member->dispatches, gbd_dispatch, link)
        if (dispatch->ticket == ticket)
            return dispatch;
    return NULL;
}

bool gbd_dispatch_started(gbd_member *member, uint64_t ticket)
{
    gbd_dispatch *dispatch = find(member, ticket);
    if (!dispatch || !dispatch->loading)
        return false;
    dispatch->loading = false;
    for (unsigned i = 0; i < dispatch->kernel->part_count; i++)
        gbd_worker_loaded(&member->worker, dispatch->kernel->parts[i]->id);
    arm_watchdog(dispatch, gb_now());
    return true;
}

/* How a dispatch ended. */
typedef struct ending {
    const gbd_dispatch *dispatch;
    const gb_error *err;
    const gbd_done *done; /* if the worker lived to tell */
} ending;

typedef void settle_fn(gbd_job *job, const ending *how);

/* Takes the dispatch off its worker, hands each job that is still wanted to `settle`, frees it. */
static void dissolve(gbd_dispatch *dispatch, settle_fn *settle, const gb_error *err,
                     const gbd_done *done)
{
    gbd_member *member = dispatch->member;
    gbd_kernel *kernel = gbd_kernel_retain(dispatch->kernel);
    uint64_t now = gb_now();
    uint64_t each_ns = (now - dispatch->sent_at) / dispatch->count;
    gb_list_remove(&dispatch->link);
    gbd_timer_stop(&dispatch->watchdog);
    member->busy--;
    member->device->running -= dispatch->count;
    gbd_station_of(kernel, member->device)->running--;
    gbd_share_charge(&kernel->actor->share, now - dispatch->sent_at, now);
    for (unsigned i = 0; i < kernel->part_count; i++) {
        kernel->parts[i]->actor->dispatches--;
        gbd_actor_touch(kernel->parts[i]->actor, now);
    }

    for (uint64_t owed = each_ns; !gb_list_empty(&dispatch->jobs); owed += each_ns) {
        gbd_job *job = GB_OWNER(gb_list_shift(&dispatch->jobs), gbd_job, link);
        const gbd_job *next = gb_list_first(&dispatch->jobs, gbd_job, link);
        if (!next || next->client != job->client) {
            gbd_share_charge(&job->client->share, owed, now);
            gbd_share_charge(&job->client->principal->share, owed, now);
            owed = 0;
        }
        job->dispatch = NULL;
        gbd_device_unburden(job);
        if (job->has_ended)
            gbd_job_let_go(job);
        else
            settle(job, &(ending){dispatch, err, done});
        gbd_job_release(job);
    }
    if (err && dispatch->work)
        dispatch->work->clean_for = GBD_NO_CLIENT; /* it may have failed before the clearing */
    gbd_block_release(dispatch->work);
    gbd_kernel_release(kernel);
    free(dispatch);
}

static const gb_timing *times_of(const gbd_job *job, const gbd_dispatch *dispatch)
{
    if (!job->graph || job->kind != GBD_JOB_RUN || dispatch->loading)
        return NULL;
    return (const void *)(dispatch->work->data + dispatch->work_offset + job->graph->times_offset);
}

/* The node that a graph failed in, as far as the worker had told. */
static const gb_node *failed_node(const gbd_job *job, const ending *how)
{
    const gb_timing *times = times_of(job, how->dispatch);
    return times ? gb_graph_awaited(job->kernel->graph, times) : NULL;
}

static void succeed(gbd_job *job, const ending *how)
{
    const gb_report_done *report = &how->done->report;
    const gb_timing *times = times_of(job, how->dispatch);
    if (times &&
        (job->graph->times = gb_arena_copy(&job->graph->arena, times,
                                           (job->kernel->graph->node_count + 1) * sizeof *times)))
        gb_graph_settle_times(job->kernel->graph, job->graph->times);
    if (job->kind == GBD_JOB_DRY_RUN) {
        job->working_bytes = gb_add_saturating(job->working_bytes, report->working_bytes);
        if (!job->estimate.learned && report->estimate_ns)
            job->estimate.ns = report->estimate_ns;
    }
    for (unsigned i = 0; job->kind == GBD_JOB_RUN && i < job->kernel->descriptor.param_count; i++) {
        gbd_span *output = &job->arrays[i].output;
        if (output->size) {
            output->block = gbd_block_retain(how->dispatch->work);
            output->offset += how->dispatch->work_offset;
        }
    }
    job->execute_ns = GB_MIN(report->launch_ns, report->total_ns);
    job->transfer_ns = report->total_ns - job->execute_ns;
    job->device->completed += job->kind == GBD_JOB_RUN;
    gbd_job_end(job, NULL);
}

/* The worker refused, and does not say which job was wrong unless there was only one. */
static void refuse(gbd_job *job, const ending *how)
{
    if (how->dispatch->count == 1) {
        const gb_node *node = failed_node(job, how);
        gb_error err = *how->err;
        if (node)
            gb_error_prefix(&err, "node '%s'", node->name);
        gbd_job_end(job, &err);
        return;
    }
    job->solo = true;
    gbd_requeue(job);
}

/* Ends a job that would run again, if that could apply it twice. */
static bool cannot_run_again(gbd_job *job, const gb_error *cause)
{
    if (!job->runs_once)
        return false;
    gb_error err;
    gb_error_format(
        &err, GB_DATA_LOSS, false,
        "%s was interrupted on %s, and cannot run again since it changes a buffer in place: %s",
        job->kernel->descriptor.id, job->device->id, cause->message);
    gbd_job_end(job, &err);
    return true;
}

static void retry(gbd_job *job, const ending *how)
{
    if (cannot_run_again(job, how->err))
        return;
    job->solo |= how->err->code == GB_RESOURCE_EXHAUSTED; /* it may fit by itself */
    gbd_retry(job, how->err);
}

static void suspect(gbd_job *job, const ending *how)
{
    gbd_scene scene = how->dispatch->scene;
    /* Only a wait after each node shows which of them crashes. */
    bool is_located = how->dispatch->careful || scene.overdue;
    scene.fresh &= !job->graph || is_located;
    scene.fresh |= job->runs_once; /* it gets no second chance to show that */
    if (!gbd_is_guilty(&job->history, scene)) {
        if (cannot_run_again(job, how->err))
            return;
        job->history.reruns++;
        job->solo = job->suspect = true;
        gbd_requeue(job);
        return;
    }
    gb_error err = *how->err;
    const gb_node *node = failed_node(job, how);
    if (node)
        gb_error_prefix(&err, "node '%s'%s", node->name, is_located ? "" : " or one soon after it");
    gb_error_prefix(&err, "%s faulted on %s", job->kernel->descriptor.id, job->device->id);
    gbd_log(GBD_WARNING, "%s, for %s", err.message, job->client->principal->name);
    gbd_kernel_convict(node && node->kernel ? job->kernel->parts[node->part] : job->kernel,
                       job->client->principal, gb_now());
    gbd_job_end(job, &err);
}

static void learn(const gbd_dispatch *dispatch, const gb_report_done *report)
{
    uint64_t elements = 0;
    gb_list_each (job, &dispatch->jobs, gbd_job, link) {
        if (job->kind != GBD_JOB_RUN)
            return;
        elements += job->elements;
    }
    /* Each job learns at its own size, with its part of the time. Jobs are mostly alike. */
    gbd_station *station = gbd_station_of(dispatch->kernel, dispatch->member->device);
    double ns = (double)GB_MIN(report->total_ns, gb_now() - dispatch->sent_at);
    uint64_t previous = UINT64_MAX;
    gb_list_each (job, &dispatch->jobs, gbd_job, link) {
        if (job->elements == previous)
            continue;
        previous = job->elements;
        double part = elements ? (double)job->elements / (double)elements : 1.0 / dispatch->count;
        gbd_estimator_learn(&station->estimator, job->elements, (uint64_t)(ns * part));
        gbd_estimator_learn(&dispatch->kernel->estimator, job->elements, (uint64_t)(ns * part));
    }
}

/* The log covers the whole dispatch, so it goes out only if that was all one client's. */
static void pass_log(const gbd_dispatch *dispatch, gb_bytes log)
{
    gbd_job *first = GB_OWNER(dispatch->jobs.next, gbd_job, link);
    gb_list_each (job, &dispatch->jobs, gbd_job, link)
        if (job->client != first->client)
            return;
    if (!first->has_ended)
        gbd_job_set_log(first, log);
}

bool gbd_dispatch_done(gbd_member *member, const gbd_done *done)
{
    gbd_device *device = member->device;
    gbd_dispatch *dispatch = find(member, done->report.ticket);
    if (!dispatch)
        return false;
    gb_status code = (gb_status)done->report.code;
    gb_error err;
    if (code != GB_OK)
        gb_error_format(&err, code, false, "%.*s", (int)done->message.size,
                        (const char *)done->message.data);
    if (code == GB_ABORTED || code == GB_UNAVAILABLE) {
        gbd_member_doom(member, code == GB_ABORTED ? GBD_CAUSE_FAULT : GBD_CAUSE_TROUBLE, &err);
        return true;
    }
    if (done->log.size)
        pass_log(dispatch, done->log);
    if (code == GB_RESOURCE_EXHAUSTED) {
        gbd_trouble(device, &err);
        gbd_residency_make_room(device);
        dissolve(dispatch, retry, &err, done);
    } else if (code != GB_OK) {
        dissolve(dispatch, refuse, &err, done);
    } else {
        gbd_device_worked(device);
        learn(dispatch, &done->report);
        dissolve(dispatch, succeed, NULL, done);
    }
    gbd_member_review(member);
    gbd_schedule(device);
    return true;
}

void gbd_dispatches_lost(gbd_member *member)
{
    if (gbd_residency_forget(member->device))
        gbd_place_anew(member->device);
    if (member->doom == GBD_CAUSE_TROUBLE && member->busy)
        gbd_trouble(member->device, &member->doom_error);
    else if (member->doom != GBD_CAUSE_RETIRED)
        gbd_log(GBD_INFO, "%s: replacing a worker: %s", member->device->id,
                member->doom_error.message);
    gb_list_each (dispatch, &member->dispatches, gbd_dispatch, link) {
        if (dispatch->work)
            dispatch->work->reusable = false;
        dissolve(dispatch, member->doom == GBD_CAUSE_FAULT ? suspect : retry, &member->doom_error,
                 NULL);
    }
}
