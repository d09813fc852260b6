#include "client/lib/pipeline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/buffer.h"
#include "client/lib/result.h"

#define FIRST_PAUSE (100 * GB_MS)
/* A token is only a flag, so that a signal handler can set it. This is how often it is looked at.
 */
#define TOKEN_POLL (5 * GB_MS)

enum {
    ATTEMPTS = 3,
    BATCH_JOBS = 1024,
    MOST_IN_FLIGHT = 1024,
};

struct gb_token {
    atomic_bool cancelled;
};

gb_token *gb_token_new(void)
{
    return calloc(1, sizeof(gb_token));
}

void gb_token_cancel(gb_token *token)
{
    if (token)
        token->cancelled = true;
}

void gb_token_free(gb_token *token)
{
    free(token);
}

gb_pipeline *gb_pipeline_new(gb_client *client, const char *kernel)
{
    gb_pipeline *p = calloc(1, sizeof *p);
    if (!p)
        return NULL;
    p->client = client;
    p->concurrency = 1;
    p->options.size = sizeof p->options;
    if (!(p->kernel = gb_arena_strdup(&p->arena, kernel ? kernel : "")))
        (void)gb_out_of_memory(&p->error);
    return p;
}

void gb_pipeline_free(gb_pipeline *p)
{
    if (!p)
        return;
    gb_pipeline_end(p, GB_CANCELLED, NULL);
    gb_arena_free(&p->arena);
    free(p);
}

static bool can_set(gb_pipeline *p, const char *what, int64_t value)
{
    if (!p || p->error.code != GB_OK)
        return false;
    if (value < 1)
        gb_error_format(&p->error, GB_INVALID_ARGUMENT, false,
                        "the %s must be at least 1, not %" PRId64, what, value);
    else if (p->ring)
        gb_error_format(&p->error, GB_FAILED_PRECONDITION, false,
                        "the %s cannot change in mid-stream", what);
    return p->error.code == GB_OK;
}

void gb_pipeline_batch_size(gb_pipeline *p, int64_t items)
{
    if (can_set(p, "batch size", items))
        p->batch_size = (uint64_t)items;
}

void gb_pipeline_concurrency(gb_pipeline *p, int64_t batches)
{
    if (can_set(p, "concurrency", batches))
        p->concurrency = (uint64_t)GB_MIN(batches, MOST_IN_FLIGHT);
}

void gb_pipeline_token(gb_pipeline *p, const gb_token *token)
{
    if (p)
        p->token = token;
}

void gb_pipeline_receiver(gb_pipeline *p, gb_receiver *receiver, void *context)
{
    if (p) {
        p->receiver = receiver;
        p->context = context;
    }
}

void gb_pipeline_options(gb_pipeline *p, const gb_run_options *options)
{
    if (can_set(p, "options", 1) &&
        gb_options_read(&p->options, sizeof p->options, options, &p->error) == GB_OK) {
        p->options.size = sizeof p->options;
        p->options.more = false;
    }
}

void gb_pipeline_discard(gb_pipeline *p, const char *output)
{
    if (can_set(p, "outputs", 1) &&
        !gb_arena_push_string(&p->arena, &p->discarded.items, &p->discarded.count, output))
        (void)gb_out_of_memory(&p->error);
}

static gb_status check_token(const gb_pipeline *p, gb_error *err)
{
    return p->token && p->token->cancelled
               ? gb_fail(err, GB_CANCELLED, "the pipeline was cancelled")
               : GB_OK;
}

static gb_status pause_for(const gb_pipeline *p, uint64_t ns, gb_error *err)
{
    for (uint64_t end = gb_now() + ns; gb_now() < end;) {
        GB_TRY(check_token(p, err));
        nanosleep(&(struct timespec){.tv_nsec = TOKEN_POLL}, NULL);
    }
    return GB_OK;
}

/* The outcomes of one batch, over its attempts. */
typedef struct progress {
    const gb_outcome **outcomes; /* NULL for a job whose request failed as a whole */
    gb_job *again;
    gb_result *results[ATTEMPTS];
} progress;

static bool is_pending(const gb_outcome *outcome)
{
    return !outcome || outcome->code != GB_OK;
}

/* Takes the answer to one attempt, and says whether another could help. */
static bool take_answer(gb_batch *batch, progress *done, gb_result **result)
{
    if (batch->call)
        gb_finish(batch->call, result, &batch->error);
    batch->call = NULL;
    bool hopeful = *result || batch->error.retryable;
    bool failed = false;
    for (size_t i = 0, k = 0; i < batch->count; i++) {
        if (is_pending(done->outcomes[i]))
            done->outcomes[i] = gb_result_outcome(*result, k++);
        failed |= is_pending(done->outcomes[i]);
        hopeful &=
            !done->outcomes[i] || done->outcomes[i]->code == GB_OK || done->outcomes[i]->retryable;
    }
    return failed && hopeful;
}

/* Only the jobs that failed run again. Fails only if the pipeline is cancelled. */
static gb_status attempt_all(gb_pipeline *p, gb_batch *batch, progress *done, gb_error *err)
{
    for (unsigned attempt = 0;; attempt++) {
        while (batch->call && !gb_wait(batch->call, p->token ? TOKEN_POLL / GB_US : GB_FOREVER))
            GB_TRY(check_token(p, err));
        if (!take_answer(batch, done, &done->results[attempt]) || attempt + 1 == ATTEMPTS)
            return GB_OK;
        GB_TRY(pause_for(p, FIRST_PAUSE << attempt, err));
        size_t count = 0;
        for (size_t i = 0; i < batch->count; i++)
            if (is_pending(done->outcomes[i]))
                done->again[count++] = batch->jobs[i];
        gb_submit_quietly(p->client, done->again, count, &p->options, &batch->call, &batch->error);
    }
}

static gb_status fail_items(const gb_pipeline *p, uint64_t first, uint64_t count, gb_error *err)
{
    if (count == 1 && p->total != 1)
        gb_error_prefix(err, "item %" PRIu64, first);
    else if (count != p->total)
        gb_error_prefix(err, "items %" PRIu64 " to %" PRIu64, first, first + count - 1);
    err->retryable = false; /* its attempts are spent, and other items have run */
    return err->code;
}

static gb_status hand_over(gb_pipeline *p, const gb_batch *batch, const progress *done,
                           gb_error *err)
{
    for (size_t i = 0; i < batch->count; i++) {
        const gb_outcome *outcome = done->outcomes[i];
        gb_piece piece = {batch->first + i * batch->each, batch->each, p->total, outcome};
        if (!outcome) {
            *err = batch->error;
            return fail_items(p, piece.first, (batch->count - i) * batch->each, err);
        }
        if (p->receiver)
            GB_TRY(p->receiver(p->context, &piece, err));
        if (outcome->code != GB_OK) {
            gb_error_format(err, outcome->code, false, "%s", outcome->message);
            return fail_items(p, piece.first, piece.count, err);
        }
        if (p->collect)
            GB_TRY(p->collect(p->collection, &piece, err));
    }
    return GB_OK;
}

static void drop_oldest(gb_pipeline *p)
{
    gb_batch *batch = &p->ring[p->oldest];
    if (batch->call)
        gb_finish(batch->call, NULL, NULL);
    gb_arena_free(&batch->arena);
    p->oldest = (p->oldest + 1) % p->concurrency;
    p->in_flight--;
}

static gb_status settle_oldest(gb_pipeline *p, gb_error *err)
{
    gb_batch *batch = &p->ring[p->oldest];
    gb_error problem = {0};
    progress done = {gb_arena_zeroed(&batch->arena, batch->count, sizeof(void *)),
                     gb_arena_zeroed(&batch->arena, batch->count, sizeof(gb_job))};
    gb_status status = done.outcomes && done.again ? attempt_all(p, batch, &done, &problem)
                                                   : gb_out_of_memory(&problem);
    if (status == GB_OK)
        status = hand_over(p, batch, &done, &problem);
    for (size_t i = 0; i < ATTEMPTS; i++) {
        if (p->keeper && done.results[i])
            gb_arena_absorb(p->keeper, &done.results[i]->arena);
        gb_result_free(done.results[i]);
    }
    if (status == GB_OK) {
        drop_oldest(p);
        return GB_OK;
    }
    problem.code = status;
    return gb_error_copy(err, &problem);
}

gb_status gb_pipeline_add(gb_pipeline *p, const gb_arg *args, size_t count, uint64_t items,
                          gb_error *err)
{
    gb_batch *batch = &p->open;
    gb_job *jobs = gb_arena_grow(&batch->arena, batch->jobs, batch->count, sizeof *jobs);
    if (!jobs)
        return gb_out_of_memory(err);
    batch->first = batch->count ? batch->first : p->next_item;
    batch->each = items;
    batch->jobs = jobs;
    jobs[batch->count++] = (gb_job){p->kernel, args, count};
    p->next_item += items;
    for (size_t i = 0; i < count; i++)
        batch->bytes += args[i].storage == GB_BY_VALUE ? gb_arg_size(&args[i]) : 0;
    return GB_OK;
}

gb_status gb_pipeline_send(gb_pipeline *p, gb_error *err)
{
    GB_TRY(check_token(p, err));
    if (!p->open.count)
        return GB_OK;
    if (!p->ring && !(p->ring = calloc(p->concurrency, sizeof *p->ring)))
        return gb_out_of_memory(err);
    if (p->in_flight == p->concurrency)
        GB_TRY(settle_oldest(p, err));
    gb_batch *batch = &p->ring[(p->oldest + p->in_flight++) % p->concurrency];
    *batch = p->open;
    p->open = (gb_batch){0};
    gb_submit_quietly(p->client, batch->jobs, batch->count, &p->options, &batch->call,
                      &batch->error);
    return GB_OK;
}

gb_status gb_pipeline_end(gb_pipeline *p, gb_status status, gb_error *err)
{
    if (status == GB_OK)
        status = gb_pipeline_send(p, err);
    while (status == GB_OK && p->in_flight)
        status = settle_oldest(p, err);
    for (size_t i = 0; i < p->in_flight; i++)
        if (p->ring[(p->oldest + i) % p->concurrency].call)
            gb_cancel(p->ring[(p->oldest + i) % p->concurrency].call);
    while (p->in_flight)
        drop_oldest(p);
    gb_arena_free(&p->open.arena);
    free(p->ring);
    p->open = (gb_batch){0};
    p->ring = NULL;
    p->oldest = p->next_item = p->total = 0;
    p->collect = NULL;
    p->keeper = NULL;
    return status;
}

static gb_status add_item(gb_pipeline *p, const gb_arg *args, size_t count, gb_error *err)
{
    GB_TRY(gb_pipeline_add(p, args, count, 1, err));
    bool full = p->batch_size ? p->open.count >= p->batch_size
                              : p->open.count >= BATCH_JOBS || p->open.bytes >= GB_BATCH_BYTES;
    return full ? gb_pipeline_send(p, err) : GB_OK;
}

static gb_status check_item(const gb_pipeline *p, const gb_job *job, uint64_t index, gb_error *err)
{
    gb_status status =
        job->kernel && strcmp(job->kernel, p->kernel) != 0
            ? gb_fail(err, GB_INVALID_ARGUMENT, "it is for %s, not %s", job->kernel, p->kernel)
            : gb_pipeline_check(p, job->args, job->arg_count, err);
    if (status != GB_OK)
        gb_error_prefix(err, "item %" PRIu64, index);
    return status;
}

static gb_status collect_outcome(void *result, const gb_piece *piece, gb_error *err)
{
    (void)err;
    ((gb_result *)result)->outcomes[piece->first] = *piece->outcome;
    return GB_OK;
}

gb_status gb_pipeline_run_jobs(gb_pipeline *p, const gb_job *jobs, size_t count, gb_result **result,
                               gb_error *err)
{
    if (result)
        *result = NULL;
    GB_TRY(gb_pipeline_begin(p, err));
    GB_TRY(gb_pipeline_end(p, GB_OK, err)); /* of a stream that was not flushed */
    for (size_t i = 0; i < count; i++)
        GB_TRY(check_item(p, &jobs[i], i, err));
    gb_result *all = NULL;
    if (result) {
        GB_TRY(gb_result_blank(count, &all, err));
        p->collect = collect_outcome;
        p->collection = all;
        p->keeper = &all->arena;
    }
    p->total = count;
    gb_status status = GB_OK;
    for (size_t i = 0; i < count && status == GB_OK; i++)
        status = add_item(p, jobs[i].args, jobs[i].arg_count, err);
    status = gb_pipeline_end(p, status, err);
    if (status == GB_OK && result)
        *result = all;
    else
        gb_result_free(all);
    return status;
}

/* An inout array comes back only through the receiver, since the caller has its memory back. */
static const gb_arg *copy_args(gb_arena *arena, const gb_arg *args, size_t count)
{
    gb_arg *copies = gb_arena_copy(arena, args, count * sizeof *args);
    for (gb_arg *arg = copies; copies && arg < copies + count; arg++) {
        bool by_value =
            arg->storage == GB_BY_VALUE && (arg->kind == GB_ARG_IN || arg->kind == GB_ARG_INOUT);
        bool named = arg->storage == GB_IN_NAMED_BUFFER || arg->storage == GB_KEPT;
        if (by_value)
            arg->kind = GB_ARG_IN;
        if (!(arg->name = gb_arena_strdup(arena, arg->name)) ||
            (by_value && arg->value.data &&
             !(arg->value.data = gb_arena_copy(arena, arg->value.data, gb_arg_size(arg)))) ||
            (named && arg->value.buffer_name &&
             !(arg->value.buffer_name = gb_arena_strdup(arena, arg->value.buffer_name))))
            return NULL;
    }
    return copies;
}

gb_status gb_pipeline_push(gb_pipeline *p, const gb_arg *args, size_t count, gb_error *err)
{
    GB_TRY(gb_pipeline_begin(p, err));
    GB_TRY(check_item(p, &(gb_job){NULL, args, count}, p->next_item, err));
    const gb_arg *copies = copy_args(&p->open.arena, args, count);
    gb_error problem;
    if ((copies ? add_item(p, copies, count, &problem) : gb_out_of_memory(&problem)) == GB_OK)
        return GB_OK;
    /* The stream stays failed, so that a flush cannot make the missing items look delivered. */
    p->error = problem;
    return gb_pipeline_end(p, gb_error_copy(err, &problem), NULL);
}

gb_status gb_pipeline_flush(gb_pipeline *p, gb_error *err)
{
    GB_TRY(gb_pipeline_begin(p, err));
    return gb_pipeline_end(p, GB_OK, err);
}
