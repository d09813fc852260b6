/* One suite for every device. Each case runs on each device of each backend, and is skipped, with
 * the reason, for a backend that has none here, unless $GB_REQUIRE names that backend. */
#pragma once

#include "tests/support/expect.h"
#include "tests/support/kernels.h"

typedef struct subject {
    const char *device;
    bool is_gpu;
    unsigned code; /* the kind of source that it runs */
    gb_run_options options;
} subject;

void for_each_device(const char *backend, void (*check)(const subject *));

#define ON(backend, name)                                                                          \
    Test(backend, name, .fini = harness_close)                                                     \
    {                                                                                              \
        for_each_device(#backend, name);                                                           \
    }

/* "cuda_on_cpu" is the CPU backend, with the built-in kernels' CUDA C in place of their native
 * code. It shows that the source is right, and nothing of a GPU. */
#define ON_CUDA_DEVICES(name)                                                                      \
    static void name(const subject *on);                                                           \
    ON(cuda_on_cpu, name) ON(cuda, name) static void name(const subject *on)

/* For a case that needs a real compiler and device. */
#define ON_REAL_DEVICES(name)                                                                      \
    static void name(const subject *on);                                                           \
    ON(cpu, name) ON(opencl, name) ON_CUDA_DEVICES(name)

#define ON_EVERY_DEVICE(name)                                                                      \
    static void name(const subject *on);                                                           \
    ON(scripted_gpu, name) ON(cuda_stand_in, name) ON_REAL_DEVICES(name)

/* Whole numbers from -100 to 100, so that sums are exact. They last until the case ends. */
float *small_numbers(size_t count);
