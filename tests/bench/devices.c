/* The built-in kernels on every device, by the time that the reply gives for the launch. */
#include "tests/bench/measure.h"

#define COUNT (7680 * GB_KIB)

typedef struct entrant {
    const char *kernel, *device;
    uint64_t columns;
} entrant;

static float *ones, *results;

static double bandwidth(void *context)
{
    const entrant *e = context;
    bool adding = !e->columns;
    uint64_t rows = adding ? 0 : COUNT / e->columns;
    gb_arg sum[] = {gb_2d(gb_in_f32("x", ones, COUNT), rows, e->columns),
                    gb_out_f32("sum", results, rows)};
    gb_arg add[] = {gb_in_f32("a", ones, COUNT), gb_in_f32("b", ones, COUNT),
                    gb_out_f32("c", results, COUNT)};
    gb_job job = {e->kernel, adding ? add : sum, adding ? 3 : 2};
    gb_run_options options = placed(only_on(e->device));
    gb_result *result;
    must(gb_run_jobs(gb, &job, 1, &options, &result, &err));
    if (results[(adding ? COUNT : rows) - 1] != (float)(adding ? 2 : e->columns))
        die("%s is wrong on %s", e->kernel, e->device);
    double us = (double)gb_result_outcome(result, 0)->execute_us;
    gb_result_free(result);
    return (adding ? 3.0 : 1.0) * (double)(COUNT * sizeof(float)) / us / 1e3;
}

/* The C library, on one thread. */
static double copy_bandwidth(void *unused)
{
    (void)unused;
    uint64_t start = gb_now();
    memcpy(results, ones, COUNT * sizeof(float));
    return 2.0 * (double)(COUNT * sizeof(float)) / us_since(start) / 1e3;
}

void bench_devices(void)
{
    ones = gb_arena_zeroed(harness_arena(), COUNT, sizeof *ones);
    results = gb_arena_zeroed(harness_arena(), COUNT, sizeof *results);
    for (size_t i = 0; i < COUNT; i++)
        ones[i] = 1;
    daemon_start(REAL_DEVICES);
    const Pb__GetStatusReply *status = status_now();
    for (size_t i = 0; i < status->n_devices; i++) {
        const char *id = status->devices[i]->id;
        contender all[] = {
            {"memcpy on the host, read and written", "GB/s", copy_bandwidth},
            {"vector-sum, one row of 30 MiB", "GB/s", bandwidth,
             &(entrant){"vector-sum", id, COUNT}},
            {"vector-sum, rows of 64", "GB/s", bandwidth, &(entrant){"vector-sum", id, 64}},
            {"vector-add, read and written", "GB/s", bandwidth, &(entrant){"vector-add", id, 0}},
        };
        printf("%s: %s\n", id, status->devices[i]->name);
        race(all, GB_COUNT(all), 11);
    }
}
