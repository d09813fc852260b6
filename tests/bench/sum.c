/* The vector-sum kernel on 256 MiB, against the machine's read bandwidth and NumPy. */
#include <gpubridge_kernel.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "backends/cpu/threads.h"
#include "tests/bench/measure.h"

#define SIZE (256 * GB_MIB)
#define COUNT (SIZE / sizeof(float))

static float *data;
static gb_buffer *shared;

typedef uint64_t wide __attribute__((vector_size(32)));

typedef struct part {
    pthread_t thread;
    const wide *start;
    size_t count;
    uint64_t result;
} part;

/* The least work that still reads every byte. */
GB_SIMD static void *read_part(void *context)
{
    part *p = context;
    wide any[4] = {0};
    for (size_t i = 0; i + 4 <= p->count; i += 4)
        for (size_t k = 0; k < 4; k++)
            any[k] |= p->start[i + k];
    wide all = any[0] | any[1] | any[2] | any[3];
    p->result = all[0] | all[1] | all[2] | all[3];
    return NULL;
}

static double read_bandwidth(void *unused)
{
    (void)unused;
    size_t threads = gb_threads_available();
    size_t each = SIZE / sizeof(wide) / threads;
    part *parts = gb_arena_zeroed(harness_arena(), threads, sizeof *parts);
    uint64_t start = gb_now();
    for (size_t i = threads; i-- > 0;) {
        parts[i] = (part){.start = (const wide *)data + i * each, .count = each};
        if (i)
            pthread_create(&parts[i].thread, NULL, read_part, &parts[i]);
    }
    read_part(&parts[0]);
    for (size_t i = 1; i < threads; i++)
        pthread_join(parts[i].thread, NULL);
    return (double)SIZE / us_since(start) / 1e3;
}

static double numpy_bandwidth(void *unused)
{
    (void)unused;
    shell_result ran = shell("$GB_PYTHON -c 'import numpy, timeit; x = numpy.ones(%zu, \"f4\");"
                             "print(sorted(timeit.repeat(x.sum, number=1, repeat=5))[2])'",
                             COUNT);
    return ran.exit ? 0 : (double)SIZE / strtod(ran.out, NULL) / 1e9;
}

/* The whole call, from a shared buffer. */
static double kernel_bandwidth(void *device)
{
    float sum;
    gb_arg args[] = {gb_at(gb_in_f32("x", NULL, COUNT), shared, 0), gb_out_f32("sum", &sum, 1)};
    gb_run_options options = placed(only_on(device));
    uint64_t start = gb_now();
    must(gb_run_jobs(gb, &(gb_job){"vector-sum", args, 2}, 1, &options, NULL, &err));
    double us = us_since(start);
    if (sum != (float)SIZE / sizeof(float))
        die("the sum is %g", sum);
    return (double)SIZE / us / 1e3;
}

void bench_sum(void)
{
    /* Huge pages, as NumPy asks for, since the baseline is to be the best that the machine does. */
    data = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(data, SIZE, MADV_HUGEPAGE);
    for (size_t i = 0; i < COUNT; i++)
        data[i] = 1;
    daemon_start("");
    must(gb_buffer_new_shared(gb, SIZE, &shared, &err));
    memcpy(gb_buffer_data(shared), data, SIZE);
    contender all[] = {
        {"read bandwidth, all cores", "GB/s", read_bandwidth},
        {"NumPy's sum (0 if it is not installed)", "GB/s", numpy_bandwidth},
        {"vector-sum on cpu:0", "GB/s", kernel_bandwidth, "cpu:0"},
        {"vector-sum on opencl-pocl:0", "GB/s", kernel_bandwidth, "opencl-pocl:0"},
    };
    race(all, GB_COUNT(all) - !device_now("opencl-pocl:0"), 11);
    gb_buffer_free(shared);
    at_least("vector-sum / read bandwidth", all[2].median / all[0].median, 0.9);
    if (all[1].median > 0)
        at_least("vector-sum / NumPy", all[2].median / all[1].median, 1.5);
}
