/* The test kernel of mischief.h, and jobs of it. */
#pragma once

#include "tests/support/harness.h"
#include "tests/support/mischief.h"

enum code {
    NATIVE = 1,
    OPENCL = 2,
    CUDA = 4,
};

/* `settings` is "KEY=VALUE KEY=VALUE", for gb_kernel_set; "b=N" sets the default of b. */
gb_kernel *mischief_kernel(const char *id, unsigned codes, const char *settings);

/* Adds it through `gb`. The error is in `err`. */
gb_status try_add(const char *id, unsigned codes, const char *settings);
void add(const char *id, unsigned codes, const char *settings);

/* One job with one element. It must stay in place until it is finished. */
typedef struct trial {
    float x, y;
    gb_arg args[3];
    gb_job job;
    gb_call *call;

    gb_error err;
    gb_outcome outcome; /* without its pointers */
    char device[32];
} trial;

void trial_prepare(trial *t, const char *kernel, float x, int sleep_ms);

/* `options` may be NULL. */
void trial_start(trial *t, gb_client *client, const char *kernel, float x, int sleep_ms,
                 const gb_run_options *options);
gb_status trial_finish(trial *t);
trial trial_run(const char *kernel, float x, const gb_run_options *options);

/* Runs one job for each of `xs` in one request. The caller frees the result. */
gb_result *run_each(const char *kernel, const float *xs, size_t count,
                    const gb_run_options *options);

/* The first element of a job's output, or NaN if it failed. */
float first_output(const gb_result *result, size_t job);

/* Scripts the test GPU of scripted_gpu.c, and returns the daemon's options for it. */
const char *with_scripted_gpus(unsigned count);
