#include <poll.h>
#include <pthread.h>

#include "tests/integration/integration.h"

SUITE(library);

Test(library, each_job_of_a_request_succeeds_or_fails_alone)
{
    daemon_start(CPU_ONLY);
    float x[] = {1, 2, 3};
    float sums[] = {-1, -1};
    gb_arg first[] = {gb_in_f32("x", x, 2), gb_out_f32("sum", &sums[0], 1)};
    gb_arg last[] = {gb_in_f32("x", x, 3), gb_out_f32("sum", &sums[1], 1)};
    gb_arg doubles = gb_in("x", GB_F64, x, 1, &(uint64_t){1});
    gb_arg cramped[] = {gb_2d(first[0], 2, 1), first[1]};
    gb_job jobs[] = {{"vector-sum", first, 2},   {"vector-sun", first, 2},
                     {"vector-sum", NULL, 0},    {"vector-sum", &doubles, 1},
                     {"vector-sum", cramped, 2}, {"vector-sum", last, 2}};
    gb_result *result;
    expect_error(gb_run_jobs(gb, jobs, GB_COUNT(jobs), NULL, &result, &err), GB_NOT_FOUND,
                 "job 1: no kernel 'vector-sun'; did you mean 'vector-sum'?");
    expect(sums[0] == 3 && sums[1] == 6);
    expect_within(gb_result_outcome(result, 2)->message, "x is missing");
    expect_within(gb_result_outcome(result, 3)->message, "x has type f64");
    expect_within(gb_result_outcome(result, 4)->message,
                  "room for 1 elements, but the kernel writes 2");
    expect_number(gb_result_output(result, 5, "sum")->rank, 0);
    gb_result_free(result);
}

Test(library, a_request_with_no_jobs_gets_an_empty_reply)
{
    daemon_start(CPU_ONLY);
    gb_result *result;
    expect_ok(gb_run_jobs(gb, NULL, 0, NULL, &result, &err));
    expect(result && gb_result_count(result) == 0);
    gb_result_free(result);
}

Test(library, builders_report_their_first_error_at_the_end)
{
    daemon_start(CPU_ONLY);
    gb_kernel *kernel = gb_kernel_new("k");
    gb_kernel_arg(kernel, "x: in float[n]");
    gb_kernel_set(kernel, "nonsense", "1");
    expect_error(gb_add_kernel(gb, kernel, &err), GB_INVALID_ARGUMENT, "'float' is not a type");
    gb_kernel_free(kernel);
    gb_run_options options = placed(only_on("tpu:0"));
    expect_error(gb_run_jobs(gb, NULL, 0, &options, NULL, &err), GB_INVALID_ARGUMENT, "'tpu:0'");
}

Test(library, describes_kernels_and_devices)
{
    daemon_start(CPU_ONLY);
    const gb_kernel_info *info;
    expect_ok(gb_describe_kernel(gb, "vector-sum", &info, &err));
    const gb_parameter *x = info->parameters[0];
    expect_text(text("%s %s %s %s", x->name, x->use, gb_type_name(x->type), x->shape[1]),
                "x in f32 n");
    gb_kernel_info_free(info);
    const gb_device_list *list;
    expect_ok(gb_list_devices(gb, &list, &err));
    expect(list->count == 1 && !list->devices[0]->is_gpu);
    expect_text(list->devices[0]->id, "cpu:0");
    gb_device_list_free(list);
}

Test(library, replies_come_in_any_order_through_one_descriptor)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    trial slow;
    trial quick[50];
    trial_start(&slow, gb, "k", 0, 30000, NULL);
    eventually(device_now("cpu:0")->running == 1);
    for (size_t i = 0; i < GB_COUNT(quick); i++)
        trial_start(
            &quick[i], gb, "k", (float)i, 0,
            &(gb_run_options){sizeof(gb_run_options), .context = &quick[i], .more = i < 49});
    struct pollfd watched = {gb_poll_fd(gb), POLLIN, 0};
    for (size_t left = GB_COUNT(quick); left;) {
        expect(poll(&watched, 1, 60000) == 1);
        for (gb_call *call; (call = gb_next_answered(gb, 0)); left--) {
            trial *t = gb_call_context(call);
            trial_finish(t);
            expect_result(*t, 2 * t->x + 1);
        }
    }
    expect(!gb_wait(slow.call, 0));
}

static void *run_many(void *context)
{
    size_t *wrong = context;
    for (int i = 0; i < 200; i++) {
        trial t;
        trial_start(&t, gb, "k", (float)((uintptr_t)context % 4096 + i), 0, NULL);
        *wrong += trial_finish(&t) != GB_OK || t.y != 2 * t.x + 1;
    }
    return NULL;
}

Test(library, threads_share_a_client)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "batch=n");
    pthread_t threads[8];
    size_t wrong[GB_COUNT(threads)] = {0};
    for (size_t i = 0; i < GB_COUNT(threads); i++)
        pthread_create(&threads[i], NULL, run_many, &wrong[i]);
    for (size_t i = 0; i < GB_COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
        expect_number(wrong[i], 0);
    }
}

Test(library, a_forked_child_gets_an_error_and_harms_nothing)
{
    daemon_start(CPU_ONLY);
    pid_t child = fork();
    if (child == 0) {
        gb_status status = gb_run_jobs(gb, NULL, 0, NULL, NULL, &err);
        gb_disconnect(gb);
        _exit(status == GB_FAILED_PRECONDITION && strstr(err.message, "fork") ? 0 : 1);
    }
    int status;
    waitpid(child, &status, 0);
    expect_number(status, 0);
    expect_number(status_now()->connections, 1);
}

Test(library, tcp_takes_a_host_name_starts_no_thread_and_works_in_a_forked_child)
{
    daemon_start(CPU_ONLY "--listen tcp://127.0.0.1:0");
    const char *url = text("tcp://localhost:%d", daemon_port("tcp"));
    uint64_t threads = process_figure(getpid(), "Threads");
    gb_client *client;
    expect_ok(gb_connect(url, &client, &err));
    expect_ok(gb_run_jobs(client, NULL, 0, NULL, NULL, &err));
    expect_number(process_figure(getpid(), "Threads"), threads);
    pid_t child = fork();
    if (child == 0)
        _exit(gb_connect(url, &client, &err) || gb_run_jobs(client, NULL, 0, NULL, NULL, &err));
    int status;
    waitpid(child, &status, 0);
    expect_number(status, 0);
    daemon_stop(SIGTERM);
    eventually(gb_run_jobs(client, NULL, 0, NULL, NULL, &err) && strstr(err.message, "refused"));
    expect(err.code == GB_UNAVAILABLE && err.retryable);
    gb_disconnect(client);
}

Test(library, calls_in_flight_fail_when_the_daemon_dies_and_the_next_reconnects)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    trial t;
    trial_start(&t, gb, "k", TALLY, 30000, NULL);
    eventually(*read_file("tally"));
    daemon_stop(SIGKILL);
    daemon_start(CPU_ONLY);
    expect(trial_finish(&t) == GB_UNAVAILABLE && t.err.retryable);
    t = trial_run("k", 3, NULL);
    expect_result(t, 7);
    expect_text(read_file("tally"), "x");
}

Test(library, says_where_it_looked_for_a_daemon)
{
    gb_client *client;
    expect_error(gb_connect(NULL, &client, &err), GB_UNAVAILABLE, daemon_.url);
    expect(client == NULL);
    expect_error(gb_connect("udp://x", &client, &err), GB_INVALID_ARGUMENT, "neither ipc://");
}

Test(library, exports_only_what_its_header_declares)
{
    shell_result exported =
        shell("nm -D --defined-only %s | awk '$2 != \"A\" {sub(/@.*/, \"\", $3); print $3}' | sort",
              built("client/libgpubridge.so"));
    shell_result declared = shell("grep '^GB_API' %s | grep -o 'gb_[a-z0-9_]*(' | tr -d '(' | sort",
                                  source("client/include/gpubridge.h"));
    expect_within(exported.out, "gb_connect\n");
    expect_text(exported.out, declared.out);
}

/* gbctl opens its input once it has called the daemon, and then waits for the pipe to close. */
Test(library, starts_no_thread_on_the_lane)
{
    daemon_start(CPU_ONLY);
    shell_result ran = shell("mkfifo pipe; %s run vector-sum x=@pipe & exec 3>pipe\n"
                             "cat /proc/$!/task/*/comm | uniq; echo 1,2 >&3; exec 3>&-; wait",
                             built("gbctl"));
    expect_text(ran.out, "gbctl\n3\n");
}

Test(library, a_long_burst_of_held_requests_starts_before_anyone_waits)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    trial trials[64];
    for (size_t i = 0; i < GB_COUNT(trials); i++)
        trial_start(&trials[i], gb, "k", 1, 0,
                    &(gb_run_options){sizeof(gb_run_options), .more = true});
    gb_client *submitter = gb;
    gb = connect_again(); /* a call of the submitter's would send them all */
    eventually(device_now("cpu:0")->completed >= 16);
    for (size_t i = 0; i < GB_COUNT(trials); i++)
        expect(trial_finish(&trials[i]) == GB_OK);
    gb_disconnect(submitter);
}
