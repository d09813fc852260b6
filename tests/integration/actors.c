#include "tests/integration/integration.h"

SUITE(actors);

Test(actors, only_jobs_whose_other_arguments_are_equal_fuse)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "batch=n max_delay=20ms");
    float x[] = {1, 2, 3};
    gb_arg args[][2] = {{gb_in_f32("x", x, 3), gb_f32("b", 10)},
                        {gb_in_f32("x", x + 1, 1), gb_f32("b", 20)},
                        {gb_in_f32("x", x + 2, 1), gb_f32("b", 10)}};
    gb_job jobs[] = {{"k", args[0], 2}, {"k", args[1], 2}, {"k", args[2], 2}};
    gb_result *result;
    expect_ok(gb_run_jobs(gb, jobs, 3, NULL, &result, &err));
    static const float WANTED[][2] = {{12, 2}, {24, 1}, {16, 2}};
    for (size_t i = 0; i < 3; i++) {
        expect_number(first_output(result, i), WANTED[i][0]);
        expect_number(gb_result_outcome(result, i)->batch_size, WANTED[i][1]);
    }
    expect_number(device_now("cpu:0")->dispatches, 1);
    gb_result_free(result);
}

Test(actors, jobs_of_different_clients_fuse_once_the_batch_is_full)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "batch=n max_delay=1h max_batch=3");
    gb_client *clients[3];
    trial trials[3];
    for (size_t i = 0; i < 3; i++)
        trial_start(&trials[i], clients[i] = connect_again(), "k", (float)i, 0, NULL);
    for (size_t i = 0; i < 3; i++) {
        trial_finish(&trials[i]);
        expect_result(trials[i], 2 * i + 1);
        expect_number(trials[i].outcome.batch_size, 3);
        gb_disconnect(clients[i]);
    }
}

Test(actors, a_full_mailbox_refuses_at_once_and_is_retryable)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "queue=2");
    trial busy[2];
    occupy_cpu(busy, "k", 30000);
    trial t = trial_run("k", 1, NULL);
    expect_failed(t, GB_RESOURCE_EXHAUSTED, "the mailbox of k is at its limit of 2 jobs");
    expect(t.err.retryable);
    expect_serving();
}

Test(actors, a_flood_meets_its_own_connections_limits)
{
    daemon_start(CPU_ONLY "--set limits.connection_jobs=4 --set limits.connection_memory=1MiB");
    add("k", NATIVE, "");
    trial busy[2];
    trial queued[2];
    occupy_cpu(busy, "k", 30000);
    trial_start(&queued[0], gb, "k", 1, 0, NULL);
    trial_start(&queued[1], gb, "k", 1, 0, NULL);
    trial t = trial_run("k", 1, NULL);
    expect_failed(t, GB_RESOURCE_EXHAUSTED, "this connection is at its limit of 4 jobs");
    expect_serving();
    gb_arg large = gb_in_f32("x", gb_arena_zeroed(harness_arena(), 200000, 4), 200000);
    expect_error(gb_run(gb, "k", &large, 1, NULL, &err), GB_RESOURCE_EXHAUSTED,
                 "may hold only 1 MiB");
    expect(!err.retryable);
}

Test(actors, requests_and_the_daemons_total_have_limits_too)
{
    daemon_start(CPU_ONLY "--set limits.connection_requests=2 --set limits.jobs=2");
    add("k", NATIVE, "");
    trial busy[2];
    occupy_cpu(busy, "k", 30000);
    trial t = trial_run("k", 1, NULL);
    expect_failed(t, GB_RESOURCE_EXHAUSTED, "its limit of 2 requests");
    expect_within(shell("gbctl run vector-sum x=1").err, "the daemon is at its limit of 2 jobs");
}

Test(actors, a_freed_slot_goes_to_the_highest_priority)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    trial busy[2];
    trial low;
    trial high;
    occupy_cpu(busy, "k", 30000);
    trial_start(&low, gb, "k", 1, 0, NULL);
    trial_start(&high, gb, "k", 2, 30000, &(gb_run_options){sizeof(gb_run_options), .priority = 5});
    eventually(device_now("cpu:0")->queued == 2);
    gb_cancel(busy[0].call);
    eventually(device_now("cpu:0")->queued < 2);
    expect(!gb_wait(low.call, 50000));
}

Test(actors, a_light_client_passes_a_heavy_ones_queue)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    static trial heavy[400];
    for (size_t i = 0; i < GB_COUNT(heavy); i++)
        trial_start(&heavy[i], gb, "k", 1, 100, NULL);
    eventually(device_now("cpu:0")->completed > 0);
    expect_text(shell("gbctl run k x=4").out, "9\n");
    expect(device_now("cpu:0")->queued > 100);
}

Test(actors, another_kernel_gets_a_worker_while_one_hangs_in_every_slot)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    trial busy[2];
    trial more;
    occupy_cpu(busy, "k", 50000);
    trial_start(&more, gb, "k", 1, 50000, NULL);
    expect_serving();
    expect_serving();
    expect(device_now("cpu:0")->n_worker_pids == 3 && device_now("cpu:0")->queued == 1);
}

Test(actors, a_deadline_ends_running_and_queued_jobs)
{
    daemon_start(CPU_ONLY "--set workers.grace=1h");
    add("k", NATIVE, "");
    gb_run_options hurried = {sizeof hurried, .timeout_us = 500000};
    trial trials[3];
    for (size_t i = 0; i < 3; i++)
        trial_start(&trials[i], gb, "k", TALLY, 3600000, &hurried);
    for (size_t i = 0; i < 3; i++) {
        trial_finish(&trials[i]);
        expect_failed(trials[i], GB_DEADLINE_EXCEEDED, "the deadline of 500 ms passed");
    }
    expect(device_now("cpu:0")->queued == 0 && strlen(read_file("tally")) <= 2);
}

Test(actors, a_worker_left_with_cancelled_work_is_replaced)
{
    daemon_start(CPU_ONLY "--set workers.grace=50ms");
    add("k", NATIVE, "");
    trial t;
    trial_start(&t, gb, "k", SPIN, 0, NULL);
    eventually(device_now("cpu:0")->running == 1);
    gb_cancel(t.call);
    trial_finish(&t);
    expect_failed(t, GB_CANCELLED, "cancelled");
    eventually(device_now("cpu:0")->restarts == 1 && status_now()->memory_bytes == 0);
    expect_text(status_now()->state, "serving");
}

Test(actors, a_connections_jobs_go_when_it_goes)
{
    daemon_start(CPU_ONLY "--set workers.grace=50ms");
    add("k", NATIVE, "");
    gb_client *client = connect_again();
    trial trials[6];
    for (size_t i = 0; i < GB_COUNT(trials); i++)
        trial_start(&trials[i], client, "k", TALLY, 3600000, NULL);
    eventually(strlen(read_file("tally")) == 2);
    gb_disconnect(client);
    eventually(status_now()->jobs->active == 0);
    expect_text(read_file("tally"), "xx");
}

Test(actors, an_uninit_output_shows_no_other_clients_data)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    add("peek", NATIVE, "entry=write_nothing");
    for (int round = 0; round < 3; round++) {
        trial t = trial_run("k", 12345, NULL);
        expect_result(t, 24691);
        expect_text(shell("gbctl run peek x=1").out, "0\n");
    }
}

Test(actors, nor_does_it_after_a_job_that_failed_before_its_memory_was_cleared)
{
    daemon_start(CPU_ONLY "--set actors.idle_timeout=50ms");
    add("k", NATIVE, "");
    add("peek", NATIVE, "entry=write_nothing");
    eventually(strstr(shell("gbctl kernel show peek").out, "inactive"));
    expect_text(shell("gbctl run k x=12345 && touch sulk").out, "24691\n");
    trial t = trial_run("peek", 1, NULL);
    expect_failed(t, GB_OUT_OF_RANGE, "it sulks");
    unlink("sulk");
    t = trial_run("peek", 1, NULL);
    expect_result(t, 0);
}

Test(actors, idle_actors_and_workers_go_and_come_back)
{
    daemon_start(CPU_ONLY "--set actors.idle_timeout=50ms --set workers.idle_timeout=300ms");
    expect_number(device_now("cpu:0")->n_worker_pids, 0);
    expect_ok(gb_warm_kernel(gb, "vector-sum", &err));
    eventually(strstr(shell("gbctl kernel show vector-sum").out, "inactive"));
    expect_serving();
    eventually(device_now("cpu:0")->n_worker_pids == 0);
    expect_serving();
    expect_number(device_now("cpu:0")->restarts, 0);
}

Test(actors, a_dry_run_asks_the_plugin_and_runs_nothing)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    gb_result *result = run_each("k", (float[]){TALLY, REFUSE}, 2,
                                 &(gb_run_options){sizeof(gb_run_options), .dry_run = true});
    const gb_plan *plan = gb_result_outcome(result, 0)->plan;
    expect(plan->estimate_us == 7000 && !plan->learned);
    expect(plan->input_bytes == 4 && plan->output_bytes == 4 && plan->working_bytes == 1000);
    expect(gb_result_outcome(result, 1)->code == GB_OUT_OF_RANGE);
    expect_text(read_file("tally"), "");
    gb_result_free(result);
    expect_text(shell("gbctl run k x=%d", CHATTER).err, "hello from the kernel\n");
    expect_within(shell("gbctl run k x=1 --dry-run").out, "learned from earlier runs");
}

Test(actors, new_sizes_cause_no_compile_in_a_serving_worker)
{
    daemon_start(WITH_POCL "--set daemon.cache_dir=cache");
    need_pocl();
    add("fused", OPENCL, "batch=n");
    write_file("k.cl", "__kernel void k(__global int *y) { y[get_global_id(0)] = 1; }");
    write_file("k.kernel", "[kernel]\nid=k\narg=y: inout i32[n]\nthreads=n\n[opencl]\nsource=k.cl");
    expect_text(shell("gbctl kernel add k.kernel").err, "");
    const char *run_all =
        "for n in %s; do gbctl run k y=random:$n && gbctl run fused x=random:$n; done | wc -l";
    const char *count_compiled =
        "find cache -name '*.so' -printf '%P\\n' | sed 's|^[^/]*/[^/]*/[^/]*/[^/]*/||' | sort -u";
    const char *before = shell("%s", count_compiled).out;
    expect_within(before, "32-1-1");
    expect_text(shell("%s", text(run_all, "1 7 24 100 640 70000")).out, "141544\n");
    expect_text(shell("%s", count_compiled).out, before);
}

Test(actors, a_launch_that_would_break_a_requirement_is_cut_down)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "batch=n max_delay=20ms require=n<=3");
    float xs[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    gb_result *result = run_each("k", xs, GB_COUNT(xs), NULL);
    for (size_t i = 0; i < GB_COUNT(xs); i++) {
        expect_number(first_output(result, i), 2 * i + 1);
        expect(gb_result_outcome(result, i)->batch_size == 2 ||
               gb_result_outcome(result, i)->batch_size == 3);
    }
    gb_result_free(result);
}
