/* gbctl bench: keeps a number of jobs in flight for a while, and then another number. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/gbctl/arguments.h"
#include "client/gbctl/grid.h"
#include "client/gbctl/progress.h"
#include "proto/json.h"

enum {
    MOST_IN_FLIGHT = 4096
};

/* What was measured at one concurrency. Means and percentiles are over the jobs that succeeded. */
typedef struct level {
    int32_t concurrency;
    uint64_t jobs, errors;
    double jobs_per_s, p50_us, p90_us, p99_us;
    double batch_size, queue_us, transfer_us, execute_us;
} level;

typedef struct bench {
    gbc_cli *cli;
    gbc_arguments arguments;
    gbc_progress progress;
    uint64_t duration;
    size_t next_job;
    gb_vec latencies; /* uint64_t, of the present level */
    const char *device;
    gb_error first_error;
    uint64_t sent_at[MOST_IN_FLIGHT];
} bench;

static void count_error(bench *b, level *l, const gb_error *err)
{
    l->errors++;
    if (b->first_error.code == GB_OK)
        b->first_error = *err;
}

static bool submit(bench *b, level *l, uint64_t *sent_at)
{
    gb_run_options options = gbc_run_options(b->cli);
    options.context = sent_at;
    const gb_job *job = &b->arguments.jobs[b->next_job++ % b->arguments.job_count];
    gb_call *call;
    gb_error err;
    *sent_at = gb_now();
    bool sent = gb_submit(b->cli->client, job, 1, &options, &call, &err) == GB_OK;
    if (!sent)
        count_error(b, l, &err);
    return sent;
}

/* Waits for any job, and returns its place in `sent_at`. */
static uint64_t *collect(bench *b, level *l)
{
    gb_call *call = gb_next_answered(b->cli->client, GB_FOREVER);
    uint64_t *sent_at = gb_call_context(call);
    gb_result *result;
    gb_error err;
    if (gb_finish(call, &result, &err) == GB_OK) {
        uint64_t latency = gb_now() - *sent_at;
        const gb_outcome *outcome = gb_result_outcome(result, 0);
        gb_vec_append(&b->latencies, &latency, sizeof latency);
        l->jobs++;
        l->batch_size += outcome->batch_size;
        l->queue_us += (double)outcome->queue_us;
        l->transfer_us += (double)outcome->transfer_us;
        l->execute_us += (double)outcome->execute_us;
    } else {
        count_error(b, l, &err);
    }
    gb_result_free(result);
    return sent_at;
}

static int ascending(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a;
    uint64_t y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static void summarize(gb_vec *latencies, uint64_t elapsed, level *l)
{
    uint64_t *sorted = latencies->data;
    size_t count = latencies->size / sizeof *sorted;
    if (!count)
        return;
    qsort(sorted, count, sizeof *sorted, ascending);
    l->p50_us = (double)sorted[gb_divide_up(count * 50, 100) - 1] / 1e3;
    l->p90_us = (double)sorted[gb_divide_up(count * 90, 100) - 1] / 1e3;
    l->p99_us = (double)sorted[gb_divide_up(count * 99, 100) - 1] / 1e3;
    double jobs = (double)l->jobs;
    l->jobs_per_s = jobs / (double)elapsed * 1e9;
    l->batch_size /= jobs;
    l->queue_us /= jobs;
    l->transfer_us /= jobs;
    l->execute_us /= jobs;
}

static level measure(bench *b, const gbc_counts *sweep, size_t step)
{
    level l = {sweep->items[step]};
    gb_vec_clear(&b->latencies);
    uint64_t start = gb_now();
    size_t in_flight = 0;
    for (int32_t i = 0; i < l.concurrency; i++)
        in_flight += submit(b, &l, &b->sent_at[i]);
    while (in_flight) {
        uint64_t *sent_at = collect(b, &l);
        uint64_t elapsed = gb_now() - start;
        if (elapsed >= b->duration || !submit(b, &l, sent_at))
            in_flight--;
        gbc_progress_set(&b->progress, step * b->duration + GB_MIN(elapsed, b->duration),
                         sweep->count * b->duration);
    }
    summarize(&b->latencies, gb_now() - start, &l);
    return l;
}

static void show_json(const bench *b, const level *levels, size_t count)
{
    fputs("{\"kernel\":", stdout);
    gb_json_string(stdout, b->arguments.jobs->kernel);
    fputs(",\"results\":[", stdout);
    for (const level *l = levels; l < levels + count; l++)
        printf("%s{\"concurrency\":%d,\"jobs_per_s\":%.1f,\"p50_us\":%.1f,\"p90_us\":%.1f,"
               "\"p99_us\":%.1f,\"errors\":%" PRIu64 ",\"jobs\":%" PRIu64 ",\"batch_size\":%.2f,"
               "\"timing_us\":{\"queue\":%.1f,\"transfer\":%.1f,\"execute\":%.1f}}",
               l > levels ? "," : "", l->concurrency, l->jobs_per_s, l->p50_us, l->p90_us,
               l->p99_us, l->errors, l->jobs, l->batch_size, l->queue_us, l->transfer_us,
               l->execute_us);
    puts("]}");
}

static void show_table(const bench *b, const level *levels, size_t count)
{
    printf("%s, first run on %s; times in microseconds\n", b->arguments.jobs->kernel, b->device);
    gbc_grid grid = {"rrrrrrrrrr"};
    gbc_grid_row(&grid,
                 "CONCURRENCY\tJOBS/S\tP50\tP90\tP99\tBATCH\tQUEUE\tTRANSFER\tEXECUTE\tERRORS");
    for (const level *l = levels; l < levels + count; l++)
        gbc_grid_row(&grid, "%d\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%" PRIu64,
                     l->concurrency, l->jobs_per_s, l->p50_us, l->p90_us, l->p99_us, l->batch_size,
                     l->queue_us, l->transfer_us, l->execute_us, l->errors);
    gbc_grid_print(&grid, stdout);
}

/* Keeps compiling out of the figures, and stops at a job that cannot run at all. */
static gbc_exit warm_up(bench *b)
{
    gb_run_options options = gbc_run_options(b->cli);
    gb_result *result;
    gb_error err;
    gb_status status = gb_run_jobs(b->cli->client, b->arguments.jobs, 1, &options, &result, &err);
    const gb_outcome *outcome = result ? gb_result_outcome(result, 0) : NULL;
    if (status == GB_OK && outcome &&
        !(b->device = gb_arena_strdup(&b->cli->arena, outcome->device)))
        status = gb_out_of_memory(&err);
    gbc_exit exit = status == GB_OK
                        ? GBC_DONE
                        : gbc_fail(b->cli, GBC_REFUSED, &err, outcome ? outcome->log : NULL);
    gb_result_free(result);
    return exit;
}

static gbc_exit run_sweep(bench *b)
{
    static const gbc_counts USUAL = {{1, 4, 16, 64}, 4};
    const gbc_counts *sweep = b->cli->concurrency.count ? &b->cli->concurrency : &USUAL;
    level levels[GB_COUNT(sweep->items)];
    GBC_TRY(warm_up(b));
    gbc_progress_start(&b->progress, b->arguments.jobs->kernel);
    for (size_t step = 0; step < sweep->count; step++)
        levels[step] = measure(b, sweep, step);
    gbc_progress_stop(&b->progress);
    (b->cli->json ? show_json : show_table)(b, levels, sweep->count);
    if (b->first_error.code == GB_OK)
        return GBC_DONE;
    fflush(stdout);
    gbc_remark("the first error was %s: %s", gb_status_name(b->first_error.code),
               b->first_error.message);
    return GBC_REFUSED;
}

gbc_exit gbc_bench(gbc_cli *cli)
{
    gb_error err;
    for (size_t i = 0; i < cli->concurrency.count; i++) {
        if (cli->concurrency.items[i] > MOST_IN_FLIGHT) {
            gb_error_format(&err, GB_INVALID_ARGUMENT, false,
                            "--concurrency: it must be at most %d", MOST_IN_FLIGHT);
            return gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
        }
    }
    GBC_TRY(gbc_connect(cli));
    const gb_kernel_info *kernel;
    if (gb_describe_kernel(cli->client, cli->operands.items[0], &kernel, &err) != GB_OK)
        return gbc_fail(cli, GBC_REFUSED, &err, NULL);

    bench b = {.cli = cli, .duration = cli->duration ? cli->duration : GB_SECOND};
    gb_names pairs = {cli->operands.items + 1, cli->operands.count - 1};
    gbc_exit exit = gbc_arguments_read(&b.arguments, &cli->arena, kernel, pairs, &err) == GB_OK
                        ? run_sweep(&b)
                        : gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    gb_vec_free(&b.latencies);
    gbc_arguments_free(&b.arguments);
    gb_kernel_info_free(kernel);
    return exit;
}
