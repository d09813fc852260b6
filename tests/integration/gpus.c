/* The policies, on the scripted GPUs of tests/support/scripted_gpu.c. */
#include "tests/integration/integration.h"

SUITE(gpus);

#define GPU_0 "opencl-test:0"
#define GPU_1 "opencl-test:1"

static void start(unsigned gpus, const char *options)
{
    daemon_start(text("%s %s", with_scripted_gpus(gpus), options));
    add("k", NATIVE, "");
}

/* Such as "cpu:0 3 fallback". */
static const char *story(const gb_run_options *options)
{
    trial t = trial_run("k", 4, options);
    expect_result(t, 9);
    return text("%s %u%s", t.device, t.outcome.attempts, t.outcome.fallback ? " fallback" : "");
}

Test(gpus, come_first_unless_the_criteria_say_otherwise)
{
    start(2, "--set placement.exclude=" GPU_0);
    expect_text(story(NULL), GPU_1 " 1");
    expect_within(shell("gbctl --json run k x=1 --prefer-cpu").out,
                  "\"device\":\"cpu:0\",\"attempts\":1,\"fallback\":false");
    expect_within(shell("gbctl --json run k x=1 --device cuda:0").out, "\"fallback\":true");
    expect_within(shell("gbctl --json run k x=1 --preset jit --prefer-cpu").out, GPU_1);
    add("k", NATIVE, "placement.backend=cpu");
    expect_text(story(NULL), "cpu:0 1");
    expect_within(shell("gbctl run k x=1 --require fp16").err,
                  GPU_0 ": it is excluded; " GPU_1 ": it lacks fp16; cpu:0: it lacks fp16");
    expect_within(shell("gbctl run vector-sum x=1 --dry-run").out,
                  "passed over: it is not of the preferred kind");
}

Test(gpus, share_the_load)
{
    start(2, "");
    trial trials[24];
    for (size_t i = 0; i < GB_COUNT(trials); i++)
        trial_start(&trials[i], gb, "k", 1, 30, NULL);
    for (size_t i = 0; i < GB_COUNT(trials); i++)
        expect(trial_finish(&trials[i]) == GB_OK);
    expect(device_now(GPU_0)->completed >= 6 && device_now(GPU_1)->completed >= 6);
    expect(device_now(GPU_0)->n_worker_pids == 1 && device_now("cpu:0")->completed == 0);
}

Test(gpus, trouble_is_retried_on_the_gpu_and_at_last_on_the_cpu)
{
    start(1, "--set faults.device_failures=100");
    write_file("script-0", "m");
    expect_text(story(NULL), GPU_0 " 2");
    write_file("script-0", "lm");
    expect_text(story(NULL), "cpu:0 3 fallback");
    expect_text(device_now(GPU_0)->state, "failing");
    write_file("script-0", "mmm");
    gb_run_options pinned = placed(only_on(GPU_0));
    trial t = trial_run("k", 1, &pinned);
    expect_failed(t, GB_RESOURCE_EXHAUSTED,
                  "failed in 3 attempts, the last on " GPU_0 ": the GPU is out of memory");
    expect(!t.err.retryable);
}

Test(gpus, a_retry_goes_at_once_to_another_gpu)
{
    start(2, "--set faults.backoff=60s");
    write_file("script-0", "l");
    expect_text(story(NULL), GPU_1 " 2");
}

Test(gpus, a_kernel_fault_is_neither_retried_nor_moved_to_the_cpu)
{
    start(1, "");
    write_file("script-0", "ffff");
    trial t = trial_run("k", 1, NULL);
    expect_failed(t, GB_ABORTED, "k faulted on " GPU_0 ": an illegal address");
    expect(t.outcome.attempts == 1 && device_now("cpu:0")->dispatches == 0);
}

Test(gpus, jobs_on_other_streams_run_again_without_using_an_attempt)
{
    start(1, "");
    add("other", NATIVE, "");
    trial innocent[2];
    for (uint64_t i = 0; i < 2; i++) {
        trial_start(&innocent[i], gb, "other", (float)i, 400, NULL);
        eventually(device_now(GPU_0)->running == i + 1);
    }
    expect(trial_run("k", CRASH, NULL).outcome.code == GB_ABORTED);
    for (size_t i = 0; i < 2; i++) {
        trial_finish(&innocent[i]);
        expect_result(innocent[i], 2 * i + 1);
        expect(innocent[i].outcome.attempts == 1 && !innocent[i].outcome.fallback);
    }
}

Test(gpus, one_that_keeps_failing_is_rested_until_a_probe_succeeds)
{
    start(1, "--set faults.device_pause=1s");
    expect_text(story(NULL), GPU_0 " 1");
    write_file("broken-0", "");
    expect_text(story(NULL), "cpu:0 3 fallback");
    expect_text(story(NULL), "cpu:0 1 fallback");
    expect_text(device_now(GPU_0)->state, "down");
    expect_text(status_now()->state, "degraded");
    expect_within(shell("gbctl status").out, "last error: the GPU has fallen off the bus");
    unlink("broken-0");
    eventually(strcmp(story(NULL), GPU_0 " 1") == 0);
    expect_text(status_now()->state, "serving");
}

Test(gpus, one_that_appears_later_is_used)
{
    start(0, "--set workers.rescan=20ms");
    expect_text(story(NULL), "cpu:0 1");
    write_file("gpus", "1");
    eventually(device_now(GPU_0));
    expect_text(story(NULL), GPU_0 " 1");
}

Test(gpus, the_jobs_of_one_burst_are_spread_and_keep_their_own_criteria)
{
    start(2, "");
    trial trials[15];
    gb_run_options usual = {sizeof usual};
    gb_run_options on_cpu = placed(only_on("cpu:0"));
    usual.more = on_cpu.more = true;
    for (size_t i = 0; i < GB_COUNT(trials); i++)
        trial_start(&trials[i], gb, "k", 1, 0, i % 3 ? &usual : &on_cpu);
    for (size_t i = 0; i < GB_COUNT(trials); i++)
        expect(trial_finish(&trials[i]) == GB_OK && !trials[i].outcome.fallback &&
               (strcmp(trials[i].device, "cpu:0") == 0) == (i % 3 == 0));
    expect(device_now(GPU_0)->completed >= 3 && device_now(GPU_1)->completed >= 3);
}
