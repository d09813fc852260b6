#include "tests/bench/measure.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double percentile(double *samples, size_t count, double share)
{
    qsort(samples, count, sizeof *samples, compare);
    return samples[GB_MIN((size_t)(share * (double)count), count - 1)];
}

double us_since(uint64_t start)
{
    return (double)(gb_now() - start) / 1e3;
}

double median_us(void (*call)(void *context), void *context, size_t count)
{
    double *samples = gb_arena_zeroed(harness_arena(), count, sizeof *samples);
    for (size_t i = 0; i < count; i++) {
        uint64_t start = gb_now();
        call(context);
        samples[i] = us_since(start);
    }
    return percentile(samples, count, 0.5);
}

double time_us(void *context)
{
    const timed *t = context;
    return median_us(t->once, t->context, t->count);
}

void race(contender *all, size_t count, unsigned rounds)
{
    double *samples = gb_arena_zeroed(harness_arena(), count * rounds, sizeof *samples);
    for (size_t i = 0; i < count; i++)
        all[i].measure(all[i].context);
    for (size_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < count; i++)
            samples[i * rounds + round] = all[i].measure(all[i].context);
    for (size_t i = 0; i < count; i++) {
        double *own = samples + i * rounds;
        all[i].median = percentile(own, rounds, 0.5);
        printf("  %-52s %10.1f %-6s (%.1f to %.1f)\n", all[i].name, all[i].median, all[i].unit,
               own[0], own[rounds - 1]);
    }
}

void at_least(const char *what, double measured, double target)
{
    printf("%s %s: %.2f, at least %g\n", measured >= target ? "met   " : "MISSED", what, measured,
           target);
}

void at_most(const char *what, double measured, double target)
{
    printf("%s %s: %.2f, at most %g\n", measured <= target ? "met   " : "MISSED", what, measured,
           target);
}

pid_t start_child(void (*run)(void))
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        run();
        _exit(0);
    }
    return child;
}

gb_client *client_for(const char *url, bool lane)
{
    gb_client *client;
    must(gb_connect_with(&(gb_connect_options){sizeof(gb_connect_options), url, .no_lane = !lane},
                         &client, &err));
    return client;
}

void small_sum(void *client)
{
    static const float X[256] = {1, 2, [255] = 3};
    float sum = 0;
    gb_arg args[] = {gb_in_f32("x", X, GB_COUNT(X)), gb_out_f32("sum", &sum, 1)};
    gb_error problem = {0};
    if (gb_run(client, "vector-sum", args, 2, NULL, &problem) != GB_OK || sum != 6)
        die("the sum is %g: %s", sum, problem.message);
}

footprint footprint_now(void)
{
    footprint now = {(double)process_figure(daemon_.pid, "VmRSS"), 0,
                     (double)process_descriptors(daemon_.pid)};
    const Pb__GetStatusReply *status = status_now();
    for (size_t d = 0; d < status->n_devices; d++) {
        for (size_t w = 0; w < status->devices[d]->n_worker_pids; w++) {
            pid_t worker = (pid_t)status->devices[d]->worker_pids[w];
            now.workers_kib += (double)process_figure(worker, "VmRSS");
            now.descriptors += (double)process_descriptors(worker);
        }
    }
    return now;
}

double peak_mib(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    uint64_t kib = (uint64_t)children.ru_maxrss + process_figure(daemon_.pid, "VmHWM");
    const Pb__GetStatusReply *status = status_now();
    for (size_t d = 0; d < status->n_devices; d++)
        for (size_t w = 0; w < status->devices[d]->n_worker_pids; w++)
            kib += process_figure((pid_t)status->devices[d]->worker_pids[w], "VmHWM");
    return (double)kib / 1024;
}

static _Atomic uint64_t crowd_calls;
static _Atomic bool crowd_stops;
static pthread_barrier_t crowd_ready;

static void *join_crowd(void *context)
{
    gb_client *client = connect_again();
    pthread_barrier_wait(&crowd_ready);
    for (; !crowd_stops; crowd_calls++)
        ((const crowd *)context)->call(client);
    gb_disconnect(client);
    return NULL;
}

double crowd_rate(void *context)
{
    const crowd *c = context;
    pthread_t *threads = gb_arena_zeroed(harness_arena(), c->size, sizeof *threads);
    crowd_stops = false;
    pthread_barrier_init(&crowd_ready, NULL, c->size + 1);
    for (unsigned i = 0; i < c->size; i++)
        pthread_create(&threads[i], NULL, join_crowd, context);
    pthread_barrier_wait(&crowd_ready);
    uint64_t before = crowd_calls;
    uint64_t start = gb_now();
    sleep_ms(c->ms);
    double rate = (double)(crowd_calls - before) / us_since(start) * 1e6;
    crowd_stops = true;
    for (unsigned i = 0; i < c->size; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&crowd_ready);
    return rate;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } BENCHMARKS[] = {
        {"sum", bench_sum},
        {"grpc", bench_grpc},
        {"lane", bench_lane},
        {"graph", bench_graph},
        {"cuda-c", bench_cuda_c},
        {"matmul", bench_matmul},
        {"bulk", bench_bulk},
        {"clients", bench_clients},
        {"corpus", bench_corpus},
        {"file", bench_file},
        {"peer-client", bench_peer_client},
        {"nng", bench_nng},
        {"idle", bench_idle},
        {"faults", bench_faults},
        {"soak", bench_soak},
        {"devices", bench_devices},
        {"csv", bench_csv},
    };
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; argc == 2 && i < GB_COUNT(BENCHMARKS); i++) {
        if (strcmp(argv[1], BENCHMARKS[i].name) == 0) {
            harness_open();
            BENCHMARKS[i].run();
            harness_close();
            return 0;
        }
    }
    die("usage: run-benchmark NAME; tests/bench/meson.build lists the names");
}
