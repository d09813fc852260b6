#include <sys/mman.h>
#include <sys/socket.h>

#include "client/lib/buffer.h"
#include "tests/integration/integration.h"

#define GPU_0 "opencl-test:0"
#define GPU_1 "opencl-test:1"

enum {
    N = 300
};

static gb_buffer *made[8];
static size_t made_count;

static void finish(void)
{
    while (made_count)
        gb_buffer_free(made[--made_count]);
    harness_close();
}

TestSuite(buffers, .init = harness_open, .fini = finish);

/* "k" is y = 2x + 1, and "in-place" is x = 2x + 1. */
static void start(const char *options)
{
    daemon_start(text("%s --set workers.grace=1h %s", with_scripted_gpus(2), options));
    add("k", NATIVE, "batch=n");
    write_file(
        "p.kernel",
        text("[kernel]\nid=in-place\narg=x: inout f32[n]\narg=y: scratch f32[n]\narg=b: f32=1\n"
             "arg=sleep_ms: i32=0\narg=n: i32\n[native]\nentry=in_place\nlibrary=%s",
             built("tests/mischief.so")));
    expect_text(shell("gbctl kernel add p.kernel").err, "");
}

/* N floats, each `value`. */
static gb_buffer *filled(bool shared, float value)
{
    gb_buffer **buffer = &made[made_count++];
    float x[N];
    for (size_t i = 0; i < N; i++)
        x[i] = value;
    expect_ok((shared ? gb_buffer_new_shared : gb_buffer_new)(gb, sizeof x, buffer, &err));
    if (shared)
        memcpy(gb_buffer_data(*buffer), x, sizeof x);
    else
        expect_ok(gb_buffer_write(*buffer, 0, x, sizeof x, &err));
    return *buffer;
}

static float element(gb_buffer *buffer, size_t index)
{
    float value = NAN;
    expect_ok(gb_buffer_read(buffer, index * sizeof value, &value, sizeof value, &err));
    return value;
}

static gb_call *submit(const char *device, gb_buffer *x, gb_buffer *y, int sleep_ms)
{
    gb_arg args[] = {gb_at(y ? gb_in_f32("x", NULL, N) : gb_inout_f32("x", NULL, N), x, 0),
                     gb_i32("sleep_ms", sleep_ms), gb_at(gb_out_f32("y", NULL, N), y, 0)};
    gb_run_options options = placed(device ? only_on(device) : NULL);
    gb_call *call;
    expect_ok(
        gb_submit(gb, &(gb_job){y ? "k" : "in-place", args, y ? 3 : 2}, 1, &options, &call, &err));
    return call;
}

static gb_status run(const char *device, gb_buffer *x, gb_buffer *y)
{
    return gb_finish(submit(device, x, y, 0), NULL, &err);
}

static const char *where(gb_buffer *buffer)
{
    expect_ok(gb_buffer_name(buffer, "b", NULL, &err));
    return shell("gbctl --json buffer list | sed 's/.*\"locations\":\\[//; s/\\].*//; s/\"//g' | "
                 "tr -d '\\n'")
        .out;
}

Test(buffers, a_shared_one_is_read_and_written_in_place_on_any_device)
{
    start("");
    gb_buffer *x = filled(true, 1);
    gb_buffer *y = filled(true, 0);
    const char *devices[] = {"cpu:0", GPU_0, GPU_0};
    for (int i = 0; i < 3; i++) {
        ((float *)gb_buffer_data(x))[N - 1] = (float)i;
        expect_ok(run(devices[i], x, y));
        expect_ok(run(devices[i], y, NULL));
        expect_number(((float *)gb_buffer_data(y))[N - 1], 4 * i + 3);
    }
    expect_error(gb_buffer_publish(x, "x", NULL, &err), GB_FAILED_PRECONDITION, "shared");
}

Test(buffers, a_resident_one_stays_on_its_gpu_and_moves_when_needed)
{
    start("");
    gb_buffer *x = filled(false, 0);
    expect_ok(run(GPU_1, x, NULL));
    expect_ok(run(NULL, x, NULL));
    expect_text(where(x), GPU_1); /* the tie went to the data */
    expect_ok(run(GPU_0, x, NULL));
    expect_text(where(x), GPU_0);
    expect_number(element(x, 5), 7);
    expect_text(where(x), "host," GPU_0);
    expect_ok(gb_buffer_write(x, 0, &(float){100}, sizeof(float), &err));
    expect_ok(run(GPU_0, x, NULL));
    expect_ok(run("cpu:0", x, NULL));
    expect(element(x, 0) == 403 && element(x, N - 1) == 31);
}

Test(buffers, a_job_may_use_any_range)
{
    start("");
    const char *devices[] = {"cpu:0", GPU_0};
    for (size_t i = 0; i < 2; i++) {
        gb_buffer *x = filled(false, 3);
        gb_buffer *y = filled(false, -50);
        gb_arg args[] = {gb_at(gb_in_f32("x", NULL, 10), x, 512),
                         gb_at(gb_out_f32("y", NULL, 10), y, 4)};
        gb_run_options options = placed(only_on(devices[i]));
        expect_ok(gb_run_jobs(gb, &(gb_job){"k", args, 2}, 1, &options, NULL, &err));
        expect(element(y, 0) == -50 && element(y, 1) == 7 && element(y, 10) == 7 &&
               element(y, 11) == -50);
        args[1].offset = N * sizeof(float) - 8;
        expect_error(gb_run(gb, "k", args, 2, NULL, &err), GB_OUT_OF_RANGE,
                     "y: it takes 40 bytes from offset 1192");
        args[1].offset = 2;
        expect_error(gb_run(gb, "k", args, 2, NULL, &err), GB_INVALID_ARGUMENT, "not a multiple");
        expect_error(gb_buffer_read(x, UINT64_MAX, args, 2, &err), GB_OUT_OF_RANGE, "do not fit");
        expect_error(run(devices[i], x, x), GB_INVALID_ARGUMENT, "the same buffer as x");
    }
}

Test(buffers, uses_run_in_the_order_they_were_sent)
{
    start("");
    for (int shared = 0; shared < 2; shared++) {
        gb_buffer *x = filled(shared, 0);
        gb_buffer *seen = filled(shared, 0);
        gb_call *calls[] = {submit(GPU_0, x, NULL, 50), submit("cpu:0", x, seen, 30),
                            submit(GPU_1, x, NULL, 0), submit("cpu:0", x, NULL, 0)};
        expect_number(element(x, 0), 7);
        for (size_t i = 0; i < GB_COUNT(calls); i++)
            expect_ok(gb_finish(calls[i], NULL, &err));
        expect_number(element(seen, 0), 3);
    }
}

Test(buffers, chunks_that_wait_for_a_job_keep_their_data)
{
    start("");
    static float data[1 << 20];
    gb_buffer **x = &made[made_count++];
    gb_buffer *y = filled(false, 0);
    expect_ok(gb_buffer_new(gb, sizeof data, x, &err));
    for (size_t i = 0; i < GB_COUNT(data); i++)
        data[i] = (float)(i + 1);
    gb_call *call = submit("cpu:0", *x, y, 200);
    expect_ok(gb_buffer_write(*x, 0, data, sizeof data, &err));
    expect_ok(gb_finish(call, NULL, &err));
    expect_number(element(y, 0), 1); /* from the zeros that were there before */
    expect_ok(gb_buffer_read(*x, 0, memset(data, 0, sizeof data), sizeof data, &err));
    size_t wrong = 0;
    for (size_t i = 0; i < GB_COUNT(data); i++)
        wrong += data[i] != (float)(i + 1);
    expect_number(wrong, 0);
}

/* Makes a buffer, writes `value` and releases it. Returns what was there at first. */
static float found_in_new(gb_client *client, int memory, float value, const char *name)
{
    gb_buffer buffer = {.client = client, .size = GB_MIB};
    expect_ok(gb_handle_create(client, buffer.size, memory, &buffer.handle, &err));
    float found = element(&buffer, 0);
    expect_ok(gb_buffer_write(&buffer, 0, &value, sizeof value, &err));
    if (name)
        expect(!gb_buffer_name(&buffer, name, NULL, &err) && !gb_remove_buffer(client, name, &err));
    gb_handle_release(client, buffer.handle);
    expect_ok(gb_run_jobs(client, NULL, 0, NULL, NULL, &err)); /* the release comes before it */
    return found;
}

Test(buffers, an_uninit_one_shows_nothing_that_another_connection_could_have_written)
{
    daemon_start(CPU_ONLY);
    gb_client *other = connect_again();
    expect_number(found_in_new(gb, GB_UNINIT, 1, NULL), 0);
    expect_number(found_in_new(gb, GB_ZEROS, 2, NULL), 0);
    expect_number(found_in_new(other, GB_UNINIT, 3, NULL), 0);
    expect_number(found_in_new(gb, GB_UNINIT, 4, NULL), 0);
    gb_disconnect(other);
}

Test(buffers, nor_does_one_in_memory_that_had_a_name)
{
    daemon_start(CPU_ONLY);
    expect_number(found_in_new(gb, GB_UNINIT, 1, "b"), 0);
    expect_number(found_in_new(gb, GB_UNINIT, 2, NULL), 0);
}

Test(buffers, one_stays_busy_after_a_cancel_until_the_worker_lets_go)
{
    start("");
    gb_buffer *x = filled(false, 1);
    gb_buffer *y = filled(false, 0);
    gb_call *call = submit("cpu:0", x, y, 1000);
    gb_call *queued = submit("cpu:0", x, NULL, 0);
    eventually(device_now("cpu:0")->running == 1);
    gb_cancel(queued);
    gb_cancel(call);
    expect_error(gb_finish(queued, NULL, &err), GB_CANCELLED, "");
    expect_error(gb_finish(call, NULL, &err), GB_CANCELLED, "");
    expect_ok(gb_buffer_wait(y, &err));
    expect_number(device_now("cpu:0")->running, 0);
    expect_number(element(x, 0), 1); /* the job that would have changed it never started */
    expect_error(run(NULL, y, x), GB_DATA_LOSS, "write all of it anew");
}

Test(buffers, a_job_that_changes_one_in_place_never_runs_twice)
{
    start("");
    for (int shared = 0; shared < 2; shared++) {
        gb_buffer *x = filled(shared, 1);
        gb_buffer *y = filled(shared, 0);
        write_file("script-0", "m");
        expect_ok(run(GPU_0, x, y)); /* this one can */
        write_file("script-0", "m");
        expect_error(run(GPU_0, x, NULL), GB_DATA_LOSS, "cannot run again");
        expect(!err.retryable);
        expect_error(run(GPU_0, x, y), GB_DATA_LOSS, "was lost");
        float again[N] = {5};
        expect_ok(gb_buffer_write(x, 0, again, 400, &err));
        expect_error(gb_buffer_read(x, 0, again, 4, &err), GB_DATA_LOSS, "was lost");
        expect_ok(gb_buffer_write(x, 400, again, sizeof again - 400, &err));
        expect_ok(run(GPU_0, x, y));
        expect_number(element(y, 0), 11);
    }
}

Test(buffers, a_devices_death_loses_only_what_was_nowhere_else)
{
    start("");
    gb_buffer *x = filled(false, 1);
    gb_buffer *y = filled(false, 0);
    expect_ok(run(GPU_0, x, y));
    kill_workers(GPU_0);
    eventually(device_now(GPU_0)->restarts == 1);
    expect_error(gb_buffer_read(y, 0, &(float){0}, 4, &err), GB_DATA_LOSS, "was lost");
    expect_ok(run(GPU_0, x, y)); /* which writes it anew */
    expect_number(element(y, N - 1), 3);
}

Test(buffers, a_worker_with_the_only_copy_does_not_retire)
{
    start("--set workers.idle_timeout=20ms");
    gb_buffer *x = filled(false, 1);
    expect_ok(run(GPU_0, x, NULL));
    sleep_ms(200);
    expect_number(element(x, 0), 3);
    eventually(device_now(GPU_0)->n_worker_pids == 0);
    expect_ok(run(GPU_0, x, NULL));
    expect_number(element(x, 0), 7);
}

Test(buffers, a_new_one_shows_nobodys_data_and_counts_against_quotas)
{
    start("--set limits.connection_memory=2KiB --set limits.principal_buffers=2");
    filled(false, 77);
    gb_buffer *more;
    expect_error(gb_buffer_new(gb, 1200, &more, &err), GB_RESOURCE_EXHAUSTED,
                 "this connection holds");
    gb_buffer_free(made[--made_count]);
    expect_ok(gb_buffer_new(gb, 1200, &made[made_count++], &err));
    expect_number(element(made[0], 9), 0);
    expect_ok(gb_buffer_new(gb, 0, &made[made_count++], &err));
    expect_error(gb_buffer_new(gb, 1, &more, &err), GB_RESOURCE_EXHAUSTED, "limit of 2 buffers");
}

Test(buffers, only_a_named_one_outlives_its_connection_and_none_a_restart)
{
    start("");
    gb_buffer *unnamed = filled(false, 1);
    expect_ok(gb_buffer_name(filled(false, 2), "two", &(gb_layout){GB_F32, 2, {3, 100}}, &err));
    gb_client *other = connect_again();
    gb_buffer stolen = {.client = other, .handle = unnamed->handle, .size = 4};
    expect_error(gb_buffer_read(&stolen, 0, &(float){0}, 4, &err), GB_NOT_FOUND,
                 "another connection");
    expect_ok(gb_handle_create(other, GB_MIB, GB_ZEROS, &stolen.handle, &err));
    gb_disconnect(other);
    eventually(status_now()->memory_bytes == 2400);
    expect_text(shell("gbctl run vector-sum x=buffer:two").out, "200\n200\n200\n");
    daemon_stop(SIGTERM);
    daemon_start(CPU_ONLY);
    eventually(gb_run_jobs(gb, NULL, 0, NULL, NULL, &err) == GB_OK);
    expect_error(gb_buffer_wait(unnamed, &err), GB_FAILED_PRECONDITION,
                 "when the daemon restarted");
}

Test(buffers, a_published_one_is_everyones_to_read_and_nobodys_to_write)
{
    write_file("w.csv", "1,2\n3,4\n");
    start("--listen tcp://127.0.0.1:0");
    const char *guest = text("gbctl --url tcp://127.0.0.1:%d", daemon_port("tcp"));
    expect_text(shell("gbctl buffer put own w.csv && gbctl buffer put w w.csv --publish").out,
                "put own\npublished w\n");
    expect_text(shell("%s run vector-sum x=buffer:w", guest).out, "3\n7\n");
    expect_within(shell("%s run vector-sum x=buffer:own", guest).err, "no buffer 'own'");
    expect_within(shell("%s buffer put w w.csv --publish", guest).err, "it takes admin to publish");
    expect_within(shell("%s buffer remove w", guest).err, "it takes admin to remove");
    expect_within(shell("gbctl run k x=1,2,3,4 y=buffer:w").err,
                  "PERMISSION_DENIED: y: the published buffer w cannot");
    kill_workers(GPU_0);
    eventually(device_now(GPU_0)->restarts == 1);
    expect_text(shell("gbctl run vector-sum x=buffer:w --device " GPU_0).out, "3\n7\n");

    expect_ok(gb_buffer_open(gb, "w", &made[made_count++], &err));
    write_file("w.csv", "10,20\n");
    expect_text(
        shell("gbctl buffer put w w.csv --publish && %s run vector-sum x=buffer:w", guest).out,
        "published w\n30\n");
    expect_number(element(made[0], 3), 4); /* a handle keeps its version */
    expect_error(gb_buffer_write(made[0], 0, "data", 4, &err), GB_PERMISSION_DENIED, "published");
}

Test(buffers, queries_against_a_published_file_fuse)
{
    daemon_start(WITH_POCL);
    need_pocl();
    write_file("points.csv", "0,0\n5,5\n9,9\n");
    write_file("queries.csv", "8,8\n");
    expect_text(shell("gbctl buffer put p points.csv >&2 && gbctl buffer get p corpus.npy >&2 && "
                      "cp %s/* . && "
                      "sed -i 's/f32.m, d./& = buffer:corpus/; s/^batch = q/&\\nmax_delay = "
                      "1h\\nmax_batch = 2/' nearest.kernel",
                      source("examples/nearest"))
                    .out,
                "");
    daemon_stop(SIGTERM);
    daemon_start(WITH_POCL "--set daemon.publish=corpus.npy --set daemon.kernel_dir=.");
    const char *both = shell("gbctl --json run nearest queries=@queries.csv >a & gbctl --json run "
                             "nearest queries=4,4; wait; cat a")
                           .out;
    expect_within(both, "\"batch_size\":2");
    expect_within(both, "\"index\":{\"type\":\"i32\",\"shape\":[],\"data\":[1]}");
    expect_within(both, "\"index\":{\"type\":\"i32\",\"shape\":[1],\"data\":[2]}");
    expect_within(shell("gpubridged --check-config --set daemon.publish=none.npy").err,
                  "cannot read none.npy");
}

Test(buffers, gbctl_keeps_an_output_in_the_daemon)
{
    start("");
    expect_text(
        shell("gbctl run k x=1,2 -o y=buffer:a && gbctl run in-place x=3,4 -o x=buffer:b && "
              "gbctl run in-place x=buffer:a && gbctl run vector-add a=buffer:a b=buffer:b")
            .out,
        "14\n20\n");
    expect_text(shell("gbctl buffer get a a.json && cat a.json && gbctl buffer remove a").out,
                "got a\n[7,11]\nremoved a\n");
    expect_within(shell("gbctl buffer list").out,
                  "b                    resident   8 B        f32  [2]");
    expect_number(shell("gbctl buffer get a a.json").exit, 1);
}

Test(buffers, gbctl_puts_all_of_a_file_of_any_format)
{
    daemon_start(CPU_ONLY);
    const char *formats[] = {"npy", "csv", "json", "bin"};
    for (size_t i = 0; i < GB_COUNT(formats); i++)
        expect_text(
            shell(
                "f=c.%s; gbctl run vector-add a=1,2,3 b=0,0,0 -o c=$f && gbctl buffer put c $f && "
                "gbctl run vector-add a=buffer:c b=10,10,10",
                formats[i])
                .out,
            "put c\n11\n12\n13\n");
    expect_within(shell("gbctl buffer put c c.bin --type u8 && gbctl buffer list").out,
                  "u8   [12]");
}

Test(buffers, arrays_above_the_message_limit_move_in_chunks_and_can_still_run_again)
{
    start("--set limits.message=256KiB");
    size_t count = 1000003;
    float *x = gb_arena_zeroed(harness_arena(), count, sizeof *x);
    for (size_t i = 0; i < count; i++)
        x[i] = (float)i;
    write_file("script-0", "l");
    gb_arg arg = gb_inout_f32("x", x, count);
    gb_result *result;
    expect_ok(gb_run(gb, "in-place", &arg, 1, &result, &err));
    expect_number(gb_result_outcome(result, 0)->attempts, 2);
    expect(memcmp(gb_result_output(result, 0, "x")->data, x, count * sizeof *x) == 0);
    gb_result_free(result);
    expect_ok(gb_run(gb, "in-place", &arg, 1, NULL, &err));
    for (size_t i = 0; i < count; i++)
        expect_number(x[i], 4 * i + 3);
    eventually(status_now()->memory_bytes == 0);
}

Test(buffers, an_array_above_4_gib_works)
{
    uint64_t size = 4 * GB_GIB + 64 * GB_MIB;
    uint64_t count = size / sizeof(float);
    if (getenv("TSAN_OPTIONS") ||
        (uint64_t)sysconf(_SC_AVPHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) < 2 * size)
        cr_skip_test("this needs 9 GiB of free memory, and far more under ThreadSanitizer");
    daemon_start(CPU_ONLY "--set limits.memory=5GiB --set limits.principal_memory=5GiB --set "
                          "limits.connection_memory=5GiB");
    expect_ok(gb_buffer_new(gb, size, &made[made_count++], &err));
    expect_ok(gb_buffer_write(made[0], 0, &(float){1}, 4, &err));
    expect_ok(gb_buffer_write(made[0], size - 4, &(float){2}, 4, &err));
    float sum = 0;
    gb_arg args[] = {gb_at(gb_in_f32("x", NULL, count), made[0], 0), gb_out_f32("sum", &sum, 1)};
    expect_ok(gb_run(gb, "vector-sum", args, 2, NULL, &err));
    expect_number(sum, 3);
}

Test(buffers, memory_that_could_shrink_is_refused)
{
    daemon_start(CPU_ONLY);
    int loose = memfd_create("loose", 0);
    uint64_t handle;
    expect(ftruncate(loose, 4096) == 0);
    expect_error(gb_handle_create(gb, 4096, loose, &handle, &err), GB_INVALID_ARGUMENT,
                 gb_client_shares_memory(gb) ? "F_SEAL_SHRINK" : "needs the lane");
    expect_serving();
}

Test(buffers, without_the_lane_a_shared_output_is_fetched_after_later_writers)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    gb_client *client;
    gb_buffer *y;
    expect_ok(gb_connect_with(
        &(gb_connect_options){sizeof(gb_connect_options), daemon_.url, .no_lane = true}, &client,
        &err));
    expect_ok(gb_buffer_new_shared(client, sizeof(float), &y, &err));
    const float xs[] = {1, 10, 1, CRASH};
    gb_call *calls[2];
    for (size_t i = 0; i < GB_COUNT(xs); i++) {
        gb_arg args[] = {gb_in_f32("x", &xs[i], 1), gb_at(gb_out_f32("y", NULL, 1), y, 0)};
        expect_ok(gb_submit(client, &(gb_job){"k", args, 2}, 1, NULL, &calls[i % 2], &err));
        if (i == 1) {
            expect_ok(gb_finish(calls[0], NULL, &err));
            expect_number(*(float *)gb_buffer_data(y), 21);
            expect_ok(gb_finish(calls[1], NULL, &err));
        }
    }
    expect_error(gb_finish(calls[0], NULL, &err), GB_DATA_LOSS, "");
    expect_error(gb_finish(calls[1], NULL, &err), GB_ABORTED, "");
    gb_buffer_free(y);
    gb_disconnect(client);
}
