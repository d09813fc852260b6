/* Single nearest-neighbour queries against a published matrix of 1,000,000 x 64. */
#include <stdatomic.h>

#include "tests/bench/measure.h"

enum {
    POINTS = 1000000,
    D = 64,
};

static _Atomic uint64_t queries, companions;

static void make_point(float *point, uint64_t index)
{
    for (uint64_t k = 0; k < D; k++)
        point[k] = (float)((index >> (k % 20)) & 1);
}

static void query(gb_client *client)
{
    float point[D];
    int32_t index = -1;
    uint64_t wanted = queries++ * 7919 % POINTS;
    make_point(point, wanted);
    gb_arg args[] = {gb_in_f32("queries", point, D), gb_named("points", "corpus"),
                     gb_out("index", GB_I32, &index, 1)};
    gb_result *result;
    gb_error problem = {0};
    if (gb_run(client, "nearest", args, 3, &result, &problem) != GB_OK || index != (int32_t)wanted)
        die("the nearest point is %d: %s", index, problem.message);
    companions += gb_result_outcome(result, 0)->batch_size;
    gb_result_free(result);
}

static double mean_batch;

static double crowded_rate(void *context)
{
    uint64_t before = queries;
    companions = 0;
    double rate = crowd_rate(context);
    mean_batch = (double)companions / (double)(queries - before);
    return rate;
}

void bench_corpus(void)
{
    daemon_start("");
    gb_buffer *corpus;
    static float rows[1000][D];
    must(gb_buffer_new(gb, sizeof(float) * POINTS * D, &corpus, &err));
    for (uint64_t i = 0; i < POINTS; i++) {
        make_point(rows[i % GB_COUNT(rows)], i);
        if ((i + 1) % GB_COUNT(rows) == 0)
            must(
                gb_buffer_write(corpus, i / GB_COUNT(rows) * sizeof rows, rows, sizeof rows, &err));
    }
    must(gb_buffer_publish(corpus, "corpus", &(gb_layout){GB_F32, 2, {POINTS, D}}, &err));
    gb_buffer_free(corpus);
    if (shell("gbctl kernel add %s", source("examples/nearest/nearest.kernel")).exit)
        die("cannot add the kernel");
    contender all[] = {
        {"1 client", "/s", crowd_rate, &(crowd){1, query, 1000}},
        {"32 clients", "/s", crowded_rate, &(crowd){32, query, 1500}},
    };
    race(all, GB_COUNT(all), 5);
    at_least("queries that share a launch, with 32 clients", mean_batch, 2);
    at_most("memory held / the matrix",
            (double)status_now()->memory_bytes / (sizeof(float) * POINTS * D), 1);
}
