#pragma once

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/expect.h"
#include "tests/support/kernels.h"

#define BUILT_IN_KERNELS 5

#define SUITE(name) TestSuite(name, .init = harness_open, .fini = harness_close)

/* Most tests need only this backend, and then start quickly and are the same beside a GPU. */
#define CPU_ONLY "--set daemon.backend=cpu "
#define WITH_POCL CPU_ONLY "--set daemon.backend=opencl --set placement.prefer_gpu=no "

static inline void need_pocl(void)
{
    if (!device_now("opencl-pocl:0"))
        cr_skip_test("PoCL is not installed");
}

static inline void expect_serving(void)
{
    float sum = 0;
    gb_arg args[] = {gb_in_f32("x", (float[]){1, 2, 3, 4}, 4), gb_out_f32("sum", &sum, 1)};
    gb_client *client = connect_again();
    expect_ok(gb_run(client, "vector-sum", args, 2, NULL, &err));
    expect_number(sum, 10);
    gb_disconnect(client);
}

/* Starts jobs that sleep in both of the CPU's workers. */
static inline void occupy_cpu(trial pair[2], const char *kernel, int ms)
{
    for (uint64_t i = 0; i < 2; i++) {
        trial_start(&pair[i], gb, kernel, 1, ms, NULL);
        eventually(device_now("cpu:0")->running == i + 1);
    }
}

static inline void kill_workers(const char *device)
{
    const Pb__Device *now = device_now(device);
    for (size_t i = 0; i < now->n_worker_pids; i++)
        kill((pid_t)now->worker_pids[i], SIGKILL);
}
