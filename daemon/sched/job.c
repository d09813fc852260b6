#include "daemon/sched/job.h"

#include <stdlib.h>

#include "base/spares.h"
#include "base/text.h"
#include "daemon/sched/residency.h"

/* Large enough for a kernel of four parameters or so. */
static gb_spares small_jobs = {GB_KIB};

static size_t job_size(const gbd_kernel *kernel)
{
    const gb_descriptor *d = &kernel->descriptor;
    return sizeof(gbd_job) + d->param_count * (sizeof(gbd_array) + sizeof(uint64_t)) +
           d->scope.count * sizeof(int64_t) + (kernel->graph ? sizeof(gbd_graph_job) : 0);
}

gbd_job *gbd_job_new(gbd_job_kind kind, gbd_kernel *kernel, gbd_client *client)
{
    static const gb_criteria NO_CRITERIA;
    const gb_descriptor *d = &kernel->descriptor;
    size_t size = job_size(kernel);
    gbd_job *job = size <= small_jobs.size ? gb_spares_take(&small_jobs) : malloc(size);
    if (!job)
        return NULL;
    memset(job, 0, size);
    job->references = 1;
    job->kind = kind;
    job->kernel = gbd_kernel_retain(kernel);
    job->client = gbd_client_retain(client);
    job->criteria = &NO_CRITERIA;
    job->arrays = (gbd_array *)(job + 1);
    job->binding.words = (uint64_t *)(job->arrays + d->param_count);
    job->binding.variables = (int64_t *)(job->binding.words + d->param_count);
    job->graph = kernel->graph ? (gbd_graph_job *)(job->binding.variables + d->scope.count) : NULL;
    return job;
}

gb_status gbd_job_charge(gbd_job *job, gb_error *err)
{
    const gb_descriptor *d = &job->kernel->descriptor;
    gbd_usage *mailbox = &job->kernel->actor->mailbox;
    gbd_usage wanted = {1, gbd_job_bytes(job) - job->lent_bytes};
    gbd_usage limit = gbd_settings->limits.mailbox;
    limit.jobs = d->queue ? d->queue : limit.jobs;
    GB_TRY(gbd_client_check(job->client, wanted, err));
    GB_TRY(gbd_usage_check(*mailbox, wanted, limit, "the mailbox of ", d->id, err));
    gbd_client_charge(job->client, wanted);
    mailbox->jobs += wanted.jobs;
    mailbox->bytes += wanted.bytes;
    job->charged = wanted;
    return GB_OK;
}

static void leave_mailbox(gbd_job *job)
{
    gbd_usage *mailbox = &job->kernel->actor->mailbox;
    mailbox->jobs -= job->charged.jobs;
    mailbox->bytes -= job->charged.bytes;
}

void gbd_job_release(gbd_job *job)
{
    if (!job || --job->references)
        return;
    if (!job->has_ended) {
        leave_mailbox(job);
        gbd_hold_release(&job->hold);
    }
    for (unsigned i = 0; i < job->kernel->descriptor.param_count; i++) {
        gbd_block_release(job->arrays[i].input.block);
        gbd_block_release(job->arrays[i].output.block);
        gbd_buffer_release(job->arrays[i].access.buffer);
        gbd_buffer_release(job->arrays[i].lender);
    }
    gbd_client_refund(job->client, job->charged);
    gbd_client_release(job->client);
    bool small = job_size(job->kernel) <= small_jobs.size;
    gbd_kernel_release(job->kernel);
    if (job->graph)
        gb_arena_free(&job->graph->arena);
    free(job->message);
    free(job->log);
    if (small)
        gb_spares_put(&small_jobs, job);
    else
        free(job);
}

static void count(gbd_job_counts *counts, const gbd_job *job)
{
    counts->succeeded += job->code == GB_OK;
    counts->failed += job->code != GB_OK;
    counts->fallbacks += job->code == GB_OK && job->fallback;
    counts->retries += job->attempts ? job->attempts - 1 : 0;
}

static void measure(gbd_meters *meters, const gbd_job *job)
{
    meters->ended[job->device ? job->device->index : GBD_MAX_DEVICES][job->code]++;
    if (job->admitted_at)
        gbd_observe(&meters->latency, GBD_TIME_SCALE, gbd_turn_time() - job->admitted_at);
    if (job->was_dispatched) {
        gbd_observe(&meters->queue, GBD_TIME_SCALE, job->queue_ns);
        gbd_observe(&meters->batch, GBD_COUNT_SCALE, job->batch_size);
    }
}

void gbd_job_let_go(gbd_job *job)
{
    gbd_device_unburden(job);
    if (!job->uses_buffers)
        return;
    gbd_residency_settle(job);
    gbd_hold_release(&job->hold);
}

void gbd_job_end(gbd_job *job, const gb_error *err)
{
    job->has_ended = true;
    if (err) {
        job->code = err->code;
        job->retryable = err->retryable;
        job->message = strdup(err->message);
    }
    if (job->kind == GBD_JOB_RUN) {
        count(&job->kernel->actor->counts, job);
        count(&gbd_total_counts, job);
        measure(job->kernel->actor->meters, job);
    }
    if (!job->dispatch)
        gbd_job_let_go(job);
    leave_mailbox(job);
    job->ended(job);
}

void gbd_job_set_log(gbd_job *job, gb_bytes log)
{
    free(job->log);
    job->log = log.size ? strndup(log.data, log.size) : NULL;
    if (job->log)
        gb_text_make_utf8(job->log);
}
