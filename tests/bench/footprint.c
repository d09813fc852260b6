/* What the daemon costs when it is idle, and that it does not grow with use. */
#include <time.h>

#include "tests/bench/measure.h"

static double cpu_us(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
        die("cannot read the daemon's clock");
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

void bench_idle(void)
{
    daemon_start("");
    for (int lane = 0; lane < 2; lane++) {
        gb_client *client = client_for(daemon_.url, lane);
        median_us(small_sum, client, 2000);
        gb_disconnect(client);
    }
    sleep_ms(5000);
    double before = cpu_us(daemon_.pid);
    sleep_ms(5000);
    at_most("CPU in 5 idle seconds, in ms", (cpu_us(daemon_.pid) - before) / 1e3, 1);
    at_most("resident memory of the idle daemon, in MiB", footprint_now().daemon_kib / 1024, 15);
}

/* Each client sends 1,000 jobs of several sizes, singly and together, and a few that are refused.
 */
static void run_clients(unsigned count)
{
    static float x[4096];
    const Pb__GetStatusReply *status = status_now();
    for (unsigned turn = 0; turn < count; turn++) {
        gb_client *client = client_for(daemon_.url, turn % 4);
        gb_run_options options = placed(only_on(status->devices[turn % 7 % status->n_devices]->id));
        options.timeout_us = 60000000;
        gb_arg args[100];
        gb_job jobs[GB_COUNT(args)];
        for (size_t i = 0; i < GB_COUNT(args); i++) {
            args[i] = gb_in_f32("x", x, (uint64_t)1 << (i % 13));
            jobs[i] = (gb_job){"vector-sum", &args[i], 1};
        }
        for (size_t request = 0; request < 109; request++)
            must(gb_run_jobs(client, jobs, request < 9 ? 100 : 1, &options, NULL, &err));
        if (gb_run(client, "vector-sum", NULL, 0, NULL, &err) != GB_INVALID_ARGUMENT)
            die("a job with no argument was not refused");
        gb_disconnect(client);
    }
}

static footprint settled_footprint(const char *when)
{
    sleep_ms(5000); /* for the pool of blocks to empty */
    footprint now = footprint_now();
    printf("  after %s jobs: daemon %.0f KiB, workers %.0f KiB, %.0f descriptors\n", when,
           now.daemon_kib, now.workers_kib, now.descriptors);
    return now;
}

void bench_soak(void)
{
    daemon_start(REAL_DEVICES);
    run_clients(100);
    footprint early = settled_footprint("100,000");
    run_clients(900);
    footprint late = settled_footprint("1,000,000");
    at_most("the daemon's memory, late / early", late.daemon_kib / early.daemon_kib, 1.05);
    at_most("the workers' memory, late / early", late.workers_kib / early.workers_kib, 1.05);
    at_most("descriptors gained", late.descriptors - early.descriptors, 0);
}
