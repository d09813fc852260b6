#include "tests/integration/integration.h"

SUITE(faults);

Test(faults, a_killed_worker_costs_an_attempt_and_no_more)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    trial t;
    trial_start(&t, gb, "k", TALLY, 700, NULL);
    eventually(*read_file("tally"));
    kill_workers("cpu:0");
    trial_finish(&t);
    expect_result(t, 2 * TALLY + 1);
    expect(t.outcome.attempts == 2 && !t.outcome.fallback);
    expect_within(device_now("cpu:0")->last_error, "was killed by SIGKILL");
}

Test(faults, every_way_to_ruin_a_worker_fails_that_job_alone)
{
    static const struct {
        float trouble;
        const char *words;
    } CASES[] = {{CRASH, "SIGSEGV"}, {OVERRUN, "SIGSEGV"},           {WRITE_INPUT, "SIGSEGV"},
                 {ABORT, "SIGABRT"}, {EXIT, "exited with status 3"}, {GARBLE, "makes no sense"}};
    daemon_start(CPU_ONLY "--set faults.kernel_faults=100");
    add("k", NATIVE, "max_delay=5ms");
    for (size_t i = 0; i < GB_COUNT(CASES); i++) {
        gb_result *result = run_each("k", (float[]){1, CASES[i].trouble, 3}, 3, NULL);
        const gb_outcome *guilty = gb_result_outcome(result, 1);
        expect(guilty->code == GB_ABORTED && guilty->attempts == 1 && !guilty->retryable);
        expect_within(guilty->message, CASES[i].words);
        expect(first_output(result, 0) == 3 && first_output(result, 2) == 7);
        gb_result_free(result);
    }
    expect(status_now()->jobs->faults == GB_COUNT(CASES));
    expect_text(status_now()->state, "serving");
}

Test(faults, an_opencl_kernel_that_overruns_its_output_meets_a_guard_page)
{
    daemon_start(WITH_POCL);
    need_pocl();
    add("k", OPENCL, "");
    trial t = trial_run("k", OVERRUN, NULL);
    expect_failed(t, GB_ABORTED, "k faulted on opencl-pocl:0");
}

Test(faults, a_job_that_its_plugin_refuses_does_not_fail_its_batch)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "batch=n max_delay=5ms");
    gb_result *result = run_each("k", (float[]){1, REFUSE, 3}, 3, NULL);
    expect_text(gb_result_outcome(result, 1)->message, "element 0 is refused");
    expect(first_output(result, 0) == 3 && first_output(result, 2) == 7);
    expect_number(device_now("cpu:0")->restarts, 0);
    gb_result_free(result);
}

Test(faults, a_kernel_that_keeps_faulting_is_paused_for_that_principal_only)
{
    daemon_start(
        CPU_ONLY
        "--listen tcp://127.0.0.1:0 --set faults.kernel_faults=2 --set faults.kernel_pause=1h");
    add("k", NATIVE, "");
    for (int i = 0; i < 2; i++)
        expect(trial_run("k", CRASH, NULL).outcome.code == GB_ABORTED);
    trial t = trial_run("k", 1, NULL);
    expect_failed(t, GB_UNAVAILABLE, "k keeps faulting for uid:");
    expect(t.err.retryable);
    expect_text(shell("gbctl --url tcp://127.0.0.1:%d run k x=1", daemon_port("tcp")).out, "3\n");
    expect_serving();
    add("k", NATIVE, "b=2"); /* a new version starts clean */
    t = trial_run("k", 1, NULL);
    expect_result(t, 4);
}

Test(faults, a_compiler_that_crashes_or_hangs_fails_only_the_add)
{
    daemon_start(CPU_ONLY "--set workers.compile_timeout=1s");
    add("k", NATIVE, "");
    expect_error(try_add("k", NATIVE, "entry=crash_on_load"), GB_ABORTED, "crashed with SIGABRT");
    expect_error(try_add("k", NATIVE, "entry=hang_on_load"), GB_DEADLINE_EXCEEDED, "took over 1 s");
    trial t = trial_run("k", 1, NULL);
    expect_result(t, 3);
    expect_number(device_now("cpu:0")->restarts, 0);
}

Test(faults, workers_die_with_the_daemon)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    trial busy[2];
    occupy_cpu(busy, "k", 3600000);
    const Pb__Device *cpu = device_now("cpu:0");
    daemon_stop(SIGKILL);
    eventually(!process_is_alive((pid_t)cpu->worker_pids[0]) &&
               !process_is_alive((pid_t)cpu->worker_pids[1]));
}

Test(faults, no_driver_and_no_platform_just_mean_fewer_devices)
{
    must(gb_folder_make("no-vendors", 0700, &err));
    setenv("OCL_ICD_VENDORS", "no-vendors", 1);
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("GPUBRIDGE_OCLGRIND", "none", 1);
    daemon_start("");
    expect(status_now()->n_devices == 1 && status_now()->n_absent >= 2);
    expect_serving();
    expect_within(shell("gbctl run vector-sum x=1 --no-fallback").err,
                  "no device can run vector-sum. cpu:0: fallback is off, and it is not a GPU");
}
