#include "tests/integration/integration.h"

SUITE(pipeline);

enum {
    N = 1000
};

static float xs[N];
static gb_arg args[N];
static gb_job jobs[N];

static struct {
    uint64_t next, pieces, most_active;
    gb_token *cancels;
} seen;

/* Items are consecutive, and each is 2i + 1. */
static gb_status receive(void *context, const gb_piece *piece, gb_error *problem)
{
    (void)context;
    (void)problem;
    if (piece->outcome->code != GB_OK)
        return GB_OK;
    expect_number(piece->first, seen.next);
    expect_number(*(const float *)piece->outcome->outputs[0]->data, 2 * piece->first + 1);
    seen.next += piece->count;
    seen.pieces++;
    seen.most_active = GB_MAX(seen.most_active, status_now()->jobs->active);
    gb_token_cancel(seen.cancels);
    return GB_OK;
}

static gb_pipeline *start(const char *settings, int batch_size, int concurrency)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, settings);
    for (size_t i = 0; i < N; i++) {
        xs[i] = (float)i;
        args[i] = gb_in_f32("x", &xs[i], 1);
        jobs[i] = (gb_job){NULL, &args[i], 1};
    }
    gb_pipeline *p = gb_pipeline_new(gb, "k");
    gb_pipeline_batch_size(p, batch_size);
    gb_pipeline_concurrency(p, concurrency);
    gb_pipeline_receiver(p, receive, NULL);
    return p;
}

Test(pipeline, a_list_comes_back_in_order)
{
    gb_pipeline *p = start("", 7, 4);
    gb_result *result;
    expect_ok(gb_pipeline_run_jobs(p, jobs, N, &result, &err));
    expect(seen.next == N && seen.most_active <= 28);
    for (size_t i = 0; i < N; i++)
        expect_number(first_output(result, i), 2 * i + 1);
    gb_result_free(result);
    expect_ok(gb_pipeline_run_jobs(p, NULL, 0, &result, &err));
    expect(result && gb_result_count(result) == 0);
    gb_result_free(result);
    gb_pipeline_free(p);
}

Test(pipeline, an_array_is_split_along_the_batch_dimension)
{
    gb_pipeline *p = start("batch=n", 300, 2);
    float y[N];
    gb_arg whole[] = {gb_in_f32("x", xs, N), gb_out_f32("y", y, N)};
    gb_result *result;
    expect_ok(gb_pipeline_run(p, whole, 2, &result, &err));
    const gb_output *output = gb_result_output(result, 0, "y");
    expect(seen.pieces == 4 && output->shape[0] == N);
    for (size_t i = 0; i < N; i++)
        expect(y[i] == 2 * xs[i] + 1 && ((const float *)output->data)[i] == y[i]);
    gb_result_free(result);
    gb_pipeline_receiver(p, NULL, NULL);
    whole[0].shape[0] = 0;
    expect_ok(gb_pipeline_run(p, whole, 1, &result, &err));
    expect_number(gb_result_output(result, 0, "y")->count, 0);
    gb_result_free(result);
    gb_pipeline_free(p);
}

Test(pipeline, a_stream_copies_its_items_and_keeps_few_in_flight)
{
    gb_pipeline *p = start("batch=n", 10, 3);
    for (uint64_t i = 0; i < N + 5; i++) {
        float x = (float)i;
        gb_arg arg = gb_in_f32("x", &x, 1);
        expect_ok(gb_pipeline_push(p, &arg, 1, &err));
        expect(i - seen.next <= 40);
    }
    expect_ok(gb_pipeline_flush(p, &err));
    expect_number(seen.next, N + 5);
    gb_pipeline_free(p);
}

Test(pipeline, nothing_is_sent_if_a_setting_or_an_item_is_wrong)
{
    gb_pipeline *p = start("", 1, 1);
    args[N - 1].type = GB_I32;
    expect_error(gb_pipeline_run_jobs(p, jobs, N, NULL, &err), GB_INVALID_ARGUMENT,
                 "item 999: x has type i32");
    gb_pipeline_concurrency(p, 0);
    gb_pipeline_batch_size(p, -1);
    expect_error(gb_pipeline_run_jobs(p, jobs, 1, NULL, &err), GB_INVALID_ARGUMENT,
                 "concurrency must be at least 1");
    expect(status_now()->jobs->succeeded == 0 && status_now()->jobs->failed == 0);
    gb_pipeline_free(p);
    expect_number(shell("gbctl run k x=1 --batch-size 0").exit, 2);
}

Test(pipeline, a_failure_names_its_items_and_is_not_retried_unless_retryable)
{
    gb_pipeline *p = start("batch=n", 100, 2);
    gb_result *result;
    xs[250] = REFUSE;
    gb_arg whole = gb_in_f32("x", xs, N);
    expect_error(gb_pipeline_run(p, &whole, 1, &result, &err), GB_OUT_OF_RANGE,
                 "items 200 to 299: element 50");
    expect(!result && seen.next == 200);
    seen.next = 0;
    expect_error(gb_pipeline_run_jobs(p, jobs, N, &result, &err), GB_OUT_OF_RANGE,
                 "item 250: element 0");
    seen.next = 0;
    for (size_t i = 0; i < N && gb_pipeline_push(p, &args[i], 1, &err) == GB_OK; i++)
        continue;
    expect_error(gb_pipeline_flush(p, &err), GB_OUT_OF_RANGE, "item 250");
    gb_pipeline_free(p);
}

/* The mailbox takes two of a batch at a time, and refuses the rest as retryable. */
Test(pipeline, what_is_retryable_gets_three_attempts_and_no_item_runs_twice)
{
    gb_pipeline *p = start("queue=2", 7, 1);
    expect_ok(gb_pipeline_run_jobs(p, jobs, 6, NULL, &err));
    expect(seen.next == 6 && status_now()->jobs->succeeded == 6);
    seen.next = 0;
    expect_error(gb_pipeline_run_jobs(p, jobs, 7, NULL, &err), GB_RESOURCE_EXHAUSTED,
                 "item 6: the mailbox");
    expect(!err.retryable);
    gb_pipeline_free(p);
}

Test(pipeline, a_token_cancels_the_work_in_the_daemon)
{
    gb_pipeline *p = start("", 1, 2);
    xs[1] = xs[2] = SPIN;
    gb_pipeline_token(p, seen.cancels = gb_token_new());
    expect_error(gb_pipeline_run_jobs(p, jobs, N, NULL, &err), GB_CANCELLED, "cancelled");
    expect_number(seen.next, 1);
    eventually(status_now()->jobs->active == 0);
    gb_pipeline_free(p);
    gb_token_free(seen.cancels);
}

Test(pipeline, gbctl_gives_the_same_however_it_is_batched)
{
    daemon_start(CPU_ONLY);
    const char *whole = shell("gbctl run vector-sum x=random:50,9").out;
    expect_text(shell("gbctl run vector-sum x=random:50,9 --batch-size 7 --concurrency 3").out,
                whole);
    expect_number(status_now()->jobs->succeeded, 9);
    expect_text(shell("gbctl run vector-sum x=random:50,9 --batch-size 7 -o sum=s.npy && "
                      "gbctl buffer put s s.npy >&2 && gbctl buffer get s s.csv >&2 && cat s.csv")
                    .out,
                whole);
}

Test(pipeline, an_interrupted_gbctl_leaves_no_file_and_no_job)
{
    daemon_start(CPU_ONLY "--set workers.grace=10ms");
    add("k", NATIVE, "batch=n");
    shell_result ran =
        shell("%s run k x=%d,%d --batch-size 1 -o y=y.npy & pid=$!\n"
              "for i in $(seq 3000); do ls y.npy.* && break; sleep 0.01; done >/dev/null\n"
              "kill -INT $pid; wait $pid",
              built("gbctl"), 1, SPIN);
    expect_within(ran.err, "CANCELLED");
    expect_text(shell("ls | grep y.npy").out, "");
    eventually(status_now()->jobs->active == 0);
}
