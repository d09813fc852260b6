#include "daemon/service/run.h"

#include <inttypes.h>

#include "base/units.h"
#include "daemon/sched/choice.h"
#include "daemon/sched/scheduler.h"

/* Above this, an output reaches a client sooner in chunks. */
#define LARGEST_INLINE_OUTPUT (8 * GB_MIB)

/* The first bytes of a request are not worth listing for later. */
#define COPIED_AT_ONCE (128 * GB_KIB)

typedef struct copy {
    void *to;
    const void *from;
    size_t size;
} copy;

gb_status gbd_run_open(gbd_run *run, size_t count, gb_error *err)
{
    uint64_t most = gbd_settings->limits.connection.jobs;
    if (count > most)
        return gb_fail(err, GB_RESOURCE_EXHAUSTED,
                       "a request holds at most %" PRIu64 " jobs, and this one has %zu", most,
                       count);
    run->items = gb_arena_zeroed(run->arena, count, sizeof *run->items);
    return run->items ? GB_OK : gb_out_of_memory(err);
}

static gb_status bind_graph(gbd_job *job, gb_error *err)
{
    gbd_graph_job *own = job->graph;
    if (!own)
        return GB_OK;
    GB_TRY(
        gb_graph_bind(job->kernel->graph, &job->binding, &own->call, &own->arena, &own->run, err));
    job->elements = own->run.elements;
    job->working_bytes = own->run.working_bytes + own->arena.taken;
    return GB_OK;
}

static void measure(gbd_job *job)
{
    const gb_descriptor *d = &job->kernel->descriptor;
    for (unsigned i = 0; i < d->param_count; i++) {
        const gb_param *param = &d->params[i];
        uint64_t size = gb_param_has_memory(param) ? job->binding.words[i] : 0;
        job->elements += size / gb_type_size(param->type);
        if (job->arrays[i].access.buffer)
            continue;
        job->input_bytes += gb_param_is_input(param) ? size : 0;
        job->output_bytes += gb_param_is_output(param) ? size : 0;
        job->working_bytes += param->use == GB_USE_SCRATCH || param->copied ? size : 0;
    }
}

static gb_status check_allowed(const gbd_run *run, const gbd_job *job, gb_error *err)
{
    uint64_t paused_until = gbd_kernel_paused_until(job->kernel, run->client->principal);
    uint64_t now = paused_until ? gb_now() : 0;
    if (now < paused_until)
        return gb_fail_retryable(err, GB_UNAVAILABLE, "%s keeps faulting for %s; try again in %s",
                                 job->kernel->descriptor.id, run->client->principal->name,
                                 gb_show_duration(paused_until - now).text);
    return GB_OK;
}

/* Adds the job's outputs to the size of the reply, but for those that stay in the daemon. */
static gb_status fit_outputs(const gbd_run *run, gbd_job *job, uint64_t *reply_size, gb_error *err)
{
    const gb_descriptor *d = &job->kernel->descriptor;
    uint64_t limit = gbd_settings->limits.message;
    for (unsigned i = 0; i < d->param_count && !run->dry; i++) {
        gbd_array *array = &job->arrays[i];
        uint64_t size = job->binding.words[i];
        if (!gb_param_is_output(&d->params[i]) || array->access.buffer)
            continue;
        array->keep |=
            run->spill && size && ((size > LARGEST_INLINE_OUTPUT) || *reply_size + size > limit);
        *reply_size += array->keep ? 0 : size;
    }
    if (*reply_size > limit)
        return gb_fail(err, GB_RESOURCE_EXHAUSTED,
                       "the reply would hold %s of outputs, over the message limit of %s",
                       gb_show_size(*reply_size).text, gb_show_size(limit).text);
    return GB_OK;
}

static gb_status make_room(gbd_run *run, gbd_job *job, const gbd_supply **supplies, gb_error *err)
{
    const gb_descriptor *d = &job->kernel->descriptor;
    for (unsigned i = 0; i < d->param_count; i++) {
        gbd_array *array = &job->arrays[i];
        if (!gb_param_is_input(&d->params[i]) || !job->binding.words[i] || array->access.buffer ||
            array->input.block)
            continue;
        GB_TRY(gbd_span_get(&run->client->inputs, job->binding.words[i], &array->input, err));
        copy pending = {array->input.block->data + array->input.offset, supplies[i]->data,
                        array->input.size};
        run->input_bytes += pending.size;
        if (supplies[i]->fleeting || run->input_bytes <= COPIED_AT_ONCE)
            memcpy(pending.to, pending.from, pending.size);
        else
            gb_vec_append(&run->copies, &pending, sizeof pending);
    }
    return run->copies.failed ? gb_out_of_memory(err) : GB_OK;
}

static gb_status admit(gbd_run *run, gbd_job *job, gbd_arguments *arguments, gb_error *err)
{
    const gbd_supply *supplies[GB_MAX_PARAMS];
    uint64_t reply_size = run->output_bytes;
    GB_TRY(gbd_arguments_bind(arguments, job, supplies, err));
    GB_TRY(bind_graph(job, err));
    measure(job);
    GB_TRY(check_allowed(run, job, err));
    GB_TRY(fit_outputs(run, job, &reply_size, err));
    GB_TRY(gbd_job_charge(job, err));
    GB_TRY(make_room(run, job, supplies, err));
    run->output_bytes = reply_size;
    for (unsigned i = 0; job->uses_buffers && i < job->kernel->descriptor.param_count; i++)
        if (job->arrays[i].access.buffer)
            gbd_hold_add(&job->hold, &job->arrays[i].access);
    return GB_OK;
}

static gb_status create(gbd_run *run, const char *id, gbd_arguments *arguments, gbd_job **job,
                        gb_error *err)
{
    gbd_kernel *kernel = run->definition;
    if (*id)
        GB_TRY(gbd_catalog_resolve(id, &kernel, err));
    else if (!kernel)
        return gb_fail(err, GB_INVALID_ARGUMENT, "neither the job nor its request names a kernel");
    *job = gbd_job_new(run->dry ? GBD_JOB_DRY_RUN : GBD_JOB_RUN, kernel, run->client);
    return *job ? admit(run, *job, arguments, err) : gb_out_of_memory(err);
}

static void on_finish(gbd_task *task)
{
    gbd_run *run = GB_OWNER(task, gbd_run, finish);
    run->done(run);
}

/* Deferred, so that the scheduler is never entered again from within a job's end. */
static void count_down(gbd_run *run)
{
    if (--run->pending == 0)
        gbd_defer(&run->finish, on_finish);
}

static void on_job_ended(gbd_job *job)
{
    gb_error err;
    if (job->code == GB_OK && job->kind == GBD_JOB_RUN && gbd_keep_outputs(job, &err) != GB_OK) {
        job->code = err.code;
        job->message = strdup(err.message);
    }
    count_down(job->owner);
}

void gbd_run_add(gbd_run *run, const char *kernel, gbd_arguments *arguments)
{
    gbd_run_item *item = &run->items[run->count++];
    gbd_job *job = NULL;
    size_t copies_before = run->copies.size;
    gb_error err;
    if (create(run, kernel, arguments, &job, &err) != GB_OK) {
        run->copies.size = copies_before;
        gbd_refusals[err.code]++;
        gbd_job_release(job);
        *item = (gbd_run_item){.code = err.code,
                               .retryable = err.retryable,
                               .message = gb_arena_strdup(run->arena, err.message)};
        return;
    }
    job->criteria = &run->criteria;
    job->priority = run->priority;
    job->ended = on_job_ended;
    job->owner = run;
    item->job = job;
    run->pending++;
}

static void copy_inputs(gbd_chore *chore)
{
    const gbd_run *run = GB_OWNER(chore, gbd_run, copying);
    const copy *copies = run->copies.data;
    for (size_t i = 0; i < run->copies.size / sizeof *copies; i++)
        memcpy(copies[i].to, copies[i].from, copies[i].size);
}

static void explain(gbd_run *run, gbd_run_item *item)
{
    gbd_reason *reasons = gb_arena_zeroed(run->arena, gbd_device_count(), sizeof *reasons);
    if (reasons) {
        gbd_explain(item->job, reasons);
        item->reasons = reasons;
        item->reason_count = gbd_device_count();
    }
}

static void submit(gbd_chore *chore)
{
    gbd_run *run = GB_OWNER(chore, gbd_run, copying);
    gb_vec_free(&run->copies);
    run->inputs_taken(run);
    run->submitted = true;
    for (gbd_run_item *item = run->items; item < run->items + run->count; item++) {
        if (item->job && run->dry)
            explain(run, item);
        if (item->job && run->abandoned)
            gbd_job_end(item->job, run->abandoned);
        else if (item->job)
            gbd_submit(item->job);
    }
    count_down(run);
}

void gbd_run_start(gbd_run *run)
{
    run->pending++;
    gbd_chore_start(&run->copying, run->input_bytes, copy_inputs, submit);
}

void gbd_run_abandon(gbd_run *run, const gb_error *why)
{
    static const gb_error STARVED = {GB_RESOURCE_EXHAUSTED, .message = "out of memory"};
    if (!run->submitted && !run->abandoned &&
        !(run->abandoned = gb_arena_copy(run->arena, why, sizeof *why)))
        run->abandoned = &STARVED;
    for (size_t i = 0; run->submitted && i < run->count; i++)
        if (run->items[i].job)
            gbd_abandon(run->items[i].job, why);
}

void gbd_run_close(gbd_run *run)
{
    for (size_t i = 0; i < run->count; i++)
        gbd_job_release(run->items[i].job);
    gb_vec_free(&run->copies);
}
