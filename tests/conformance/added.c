/* Kernels that users add, well-behaved and not. */
#include <math.h>
#include <signal.h>

#include "tests/conformance/conformance.h"

ON_REAL_DEVICES(a_job_larger_than_max_batch_is_split)
{
    enum {
        N = 1000
    };
    float x[N];
    float y[N];
    for (int i = 0; i < N; i++)
        x[i] = (float)i;
    add("k", on->code, "batch=n max_batch=77");
    gb_arg args[] = {gb_in_f32("x", x, N), gb_out_f32("y", y, N), gb_f32("b", 5)};
    expect_ok(gb_run_jobs(gb, &(gb_job){"k", args, 3}, 1, &on->options, NULL, &err));
    for (int i = 0; i < N; i++)
        expect_number(y[i], 2 * i + 5);
}

ON_REAL_DEVICES(declared_arguments_are_checked_against_the_code)
{
    expect_error(try_add("k", on->code, "arg=extra:i32"), GB_INVALID_ARGUMENT, "declared");
    expect_error(try_add("k", on->code, "entry=missing"), GB_INVALID_ARGUMENT, "k on ");
}

static void check_isolation(const subject *on, float trouble, gb_status code)
{
    float xs[] = {1, 2, 3, trouble, 5, 6};
    gb_result *result = run_each("k", xs, GB_COUNT(xs), &on->options);
    for (size_t i = 0; i < GB_COUNT(xs); i++) {
        const gb_outcome *outcome = gb_result_outcome(result, i);
        expect_text(gb_status_name(outcome->code), gb_status_name(xs[i] < 0 ? code : GB_OK));
        expect_number(first_output(result, i), xs[i] < 0 ? NAN : 2 * xs[i] + 1);
        expect(outcome->attempts == 1 && !outcome->fallback && !outcome->retryable);
    }
    gb_result_free(result);
    trial after = trial_run("k", 10, &on->options);
    expect_result(after, 21);
    expect(device_now(on->device)->restarts > 0);
}

/* With max_delay, the jobs of one request are sure to start out in one launch. */
ON_REAL_DEVICES(an_illegal_address_fails_only_its_own_job)
{
    add("k", on->code, "batch=n max_delay=5ms");
    check_isolation(on, CRASH, GB_ABORTED);
}

ON_REAL_DEVICES(an_endless_kernel_fails_only_its_own_job)
{
    add("k", on->code, "batch=n max_delay=5ms timeout=500ms");
    check_isolation(on, SPIN, GB_DEADLINE_EXCEEDED);
}

ON_REAL_DEVICES(a_job_that_the_device_cannot_take_falls_back_and_says_so)
{
    add("k", on->code | NATIVE, "");
    gb_placement *placement = only_on(on->device);
    gb_placement_fallback(placement, true);
    gb_placement_require(placement, "native");
    gb_run_options options = placed(placement);
    trial t = trial_run("k", 4, &options);
    expect_result(t, 9);
    expect_text(t.device, "cpu:0");
    expect(t.outcome.fallback == (strcmp(on->device, "cpu:0") != 0));
}

/* Kills each worker as soon as it has a job, until the attempts on the GPU are spent. */
static void a_gpu_that_keeps_dying_falls_back_to_the_cpu(const subject *on)
{
    add("k", on->code | NATIVE, "timeout=2s");
    trial t;
    trial_start(&t, gb, "k", SPIN, 0, NULL);
    for (uint64_t killed = 0; killed < 2; killed++) {
        eventually(device_now(on->device)->restarts == killed && device_now(on->device)->running);
        kill((pid_t)device_now(on->device)->worker_pids[0], SIGKILL);
    }
    expect(trial_finish(&t) == GB_DEADLINE_EXCEEDED); /* it is endless on the CPU as well */
    expect_text(t.device, "cpu:0");
    expect(t.outcome.attempts == 3 && t.outcome.fallback);
}

static void only_cuda_devices(const subject *on)
{
    /* With a second GPU, the second attempt would go there. */
    if (status_now()->n_devices > 2)
        cr_skip_test("this case needs exactly one GPU");
    a_gpu_that_keeps_dying_falls_back_to_the_cpu(on);
}

Test(cuda, a_gpu_that_keeps_dying_falls_back_to_the_cpu, .fini = harness_close)
{
    for_each_device("cuda", only_cuda_devices);
}

ON(scripted_gpu, a_gpu_that_keeps_dying_falls_back_to_the_cpu)

static void the_nearest_neighbour_example_is_right(const subject *on)
{
    const uint64_t points = 300;
    const uint64_t d = 19;
    const float *x = small_numbers(points * d);
    int32_t index[300];
    expect_text(shell("gbctl kernel add %s", source("examples/nearest/nearest.kernel")).err, "");
    gb_arg args[] = {gb_2d(gb_in_f32("queries", x, 0), points, d),
                     gb_2d(gb_in_f32("points", x, 0), points, d), gb_i32("skip", 1),
                     gb_out("index", GB_I32, index, points)};
    expect_ok(gb_run_jobs(gb, &(gb_job){"nearest", args, 4}, 1, &on->options, NULL, &err));
    for (uint64_t q = 0; q < points; q++) {
        uint64_t best = 0;
        float least = INFINITY;
        for (uint64_t p = 0; p < points; p++) {
            float distance = 0;
            for (uint64_t k = 0; k < d; k++)
                distance += (x[q * d + k] - x[p * d + k]) * (x[q * d + k] - x[p * d + k]);
            if (p != q && distance < least) {
                least = distance;
                best = p;
            }
        }
        expect_number(index[q], best);
    }
}

ON(opencl, the_nearest_neighbour_example_is_right)
ON(cuda, the_nearest_neighbour_example_is_right)
ON(cuda_on_cpu, the_nearest_neighbour_example_is_right)
