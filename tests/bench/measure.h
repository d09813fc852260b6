/* A benchmark alternates with its baselines, and reports medians, spreads and ratios. A missed
 * target is reported; only a wrong result fails it. */
#pragma once

#include "tests/support/kernels.h"

/* The daemon's options for a benchmark that uses every device. Oclgrind is only a simulator. */
#define REAL_DEVICES                                                                               \
    "--set daemon.backend=cuda --set daemon.backend=cpu --set daemon.backend=opencl"

typedef struct contender {
    const char *name, *unit;
    double (*measure)(void *context); /* one round */
    void *context;
    double median;
} contender;

/* After one round to warm up, runs each in turn `rounds` times, and prints the figures. */
void race(contender *all, size_t count, unsigned rounds);

/* Sorts the samples. */
double percentile(double *samples, size_t count, double share);

/* The median time of `count` calls, in microseconds. */
double median_us(void (*call)(void *context), void *context, size_t count);
double us_since(uint64_t start);

typedef struct timed {
    void (*once)(void *context);
    void *context;
    size_t count;
} timed;

/* The median of a `timed`, as a contender's round. */
double time_us(void *context);

void at_least(const char *what, double measured, double target);
void at_most(const char *what, double measured, double target);

/* Forks a process that dies with this one. Call it before this one has used NNG or OpenCL. */
pid_t start_child(void (*run)(void));

/* A client of the benchmark's daemon. */
gb_client *client_for(const char *url, bool lane);

/* Sums 1 KiB on the CPU, and checks the answer. */
void small_sum(void *client);

/* The resident memory of the daemon and its workers in KiB, and their open descriptors. */
typedef struct footprint {
    double daemon_kib, workers_kib, descriptors;
} footprint;

footprint footprint_now(void);

/* The sum of the highest resident memory of the daemon, each worker, and the largest child. Shared
 * memory counts once in each process that has touched it. */
double peak_mib(void);

/* Clients that each have a thread and a connection, and call without pause. */
typedef struct crowd {
    unsigned size;
    void (*call)(gb_client *client);
    unsigned ms;
} crowd;

/* Calls a second, over all of a crowd. */
double crowd_rate(void *context);

void bench_lane(void);
void bench_graph(void);
void bench_grpc(void);
void bench_cuda_c(void);
void bench_matmul(void);
void bench_bulk(void);
void bench_clients(void);
void bench_corpus(void);
void bench_csv(void);
void bench_file(void);
void bench_peer_client(void);
void bench_sum(void);
void bench_nng(void);
void bench_idle(void);
void bench_faults(void);
void bench_soak(void);
void bench_devices(void);
