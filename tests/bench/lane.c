/* The OpenCL job over the lane, in shared buffers and over TCP, against doing without the daemon.
 */
#include "tests/bench/affine.h"

enum {
    BURST = 100000
};

typedef struct call {
    gb_client *client;
    arrays *data;
    gb_buffer *x, *y; /* that the data lies in, or NULL */
} call;

static void describe(const call *c, gb_arg args[2])
{
    args[0] = gb_2d(gb_in_f32("x", c->data->x, 0), c->data->count / SMALL, SMALL);
    args[1] = gb_out_f32("y", c->data->y, c->data->count);
    if (c->x) {
        args[0] = gb_at(args[0], c->x, 0);
        args[1] = gb_at(args[1], c->y, 0);
    }
}

static void through_daemon(void *context)
{
    const call *c = context;
    gb_arg args[2];
    gb_error problem;
    describe(c, args);
    if (gb_run(c->client, "affine", args, 2, NULL, &problem) != GB_OK)
        die("%s", problem.message);
    arrays_check(c->data);
}

static double relay_rate(void *unused)
{
    (void)unused;
    uint64_t start = gb_now();
    relay_many(BURST);
    return BURST / us_since(start) * 1e3;
}

/* Each job is a request of its own. Those that are ready together leave in one write. */
static double lane_rate(void *context)
{
    arrays *all = context;
    gb_run_options options = {sizeof options, .more = true};
    uint64_t start = gb_now();
    for (size_t i = 0; i < BURST + IN_FLIGHT; i++) {
        arrays *data = &all[i % IN_FLIGHT];
        gb_arg args[2];
        gb_call *pending;
        if (i >= IN_FLIGHT) {
            pending = gb_next_answered(gb, GB_FOREVER);
            data = gb_call_context(pending);
            must(gb_finish(pending, NULL, &err));
            arrays_check(data);
        }
        describe(&(call){.data = data}, args);
        options.context = data;
        if (i < BURST)
            must(gb_submit(gb, &(gb_job){"affine", args, 2}, 1, &options, &pending, &err));
    }
    return BURST / us_since(start) * 1e3;
}

static arrays *small_arrays(size_t count)
{
    arrays *all = gb_arena_zeroed(harness_arena(), count, sizeof *all);
    for (size_t i = 0; i < count; i++) {
        all[i].count = SMALL;
        arrays_prepare(&all[i]);
    }
    return all;
}

static size_t without_peer(void)
{
    if (peer_is_installed())
        return 0;
    puts("skipped: PoCL-Remote, since $GB_POCL_REMOTE does not name an installation, or this is "
         "not root");
    return 1;
}

void bench_lane(void)
{
    relay_start();
    affine_start_daemon();
    arrays *small = small_arrays(IN_FLIGHT);
    contender all[] = {
        {"1 KiB in process, copying", "us", time_us, &(timed){affine_copying, small, 2000}},
        {"1 KiB through the bare relay", "us", time_us, &(timed){relay_one, small, 2000}},
        {"1 KiB over the lane", "us", time_us, &(timed){through_daemon, &(call){gb, small}, 2000}},
        {"64 in flight through the bare relay", "k/s", relay_rate},
        {"64 in flight over the lane", "k/s", lane_rate, small},
        {"1 KiB through PoCL-Remote", "us", peer_us, small},
    };
    race(all, GB_COUNT(all) - without_peer(), 15);
    at_most("one at a time, lane / bare relay", all[2].median / all[1].median, 1.25);
    at_least("64 in flight, lane / bare relay", all[4].median / all[3].median, 0.7);
    at_least("64 in flight, lane / in process one at a time", all[4].median * all[0].median / 1e3,
             3);
    if (all[5].median > 0)
        at_least("one at a time, PoCL-Remote / lane", all[5].median / all[2].median, 2.5);
}

void bench_bulk(void)
{
    affine_start_daemon();
    arrays own = {.count = LARGE};
    arrays shared = {.count = LARGE};
    call in_place = {gb, &shared};
    must(gb_buffer_new_shared(gb, LARGE * sizeof(float), &in_place.x, &err));
    must(gb_buffer_new_shared(gb, LARGE * sizeof(float), &in_place.y, &err));
    shared.x = gb_buffer_data(in_place.x);
    shared.y = gb_buffer_data(in_place.y);
    arrays_prepare(&own);
    arrays_prepare(&shared);
    call remote = {client_for(text("tcp://127.0.0.1:%d", daemon_port("tcp")), false), &own};
    contender all[] = {
        {"64 MiB in process, zero copy", "us", time_us, &(timed){affine_in_place, &own, 21}},
        {"64 MiB in shared buffers", "us", time_us, &(timed){through_daemon, &in_place, 21}},
        {"64 MiB by value over tcp://", "us", time_us, &(timed){through_daemon, &remote, 3}},
        {"64 MiB through PoCL-Remote", "us", peer_us, &own},
    };
    race(all, GB_COUNT(all) - without_peer(), 7);
    at_most("shared buffers / in process", all[1].median / all[0].median, 1.1);
    if (all[3].median > 0) {
        at_least("PoCL-Remote / shared buffers", all[3].median / all[1].median, 20);
        at_least("PoCL-Remote / tcp://", all[3].median / all[2].median, 2);
    }
    gb_buffer_free(in_place.x);
    gb_buffer_free(in_place.y);
    gb_disconnect(remote.client);
}

static void small_job(gb_client *client)
{
    float x[SMALL] = {0};
    float y[SMALL];
    through_daemon(&(call){client, &(arrays){x, y, SMALL}});
}

void bench_clients(void)
{
    affine_start_daemon();
    contender all[] = {
        {"4 clients, one job at a time each", "/s", crowd_rate, &(crowd){4, small_job, 500}},
        {"256 clients", "/s", crowd_rate, &(crowd){256, small_job, 500}},
    };
    race(all, GB_COUNT(all), 7);
    at_least("256 clients / 4 clients", all[1].median / all[0].median, 0.7);
}

void bench_file(void)
{
    affine_start_daemon();
    if (shell("head -c 2G /dev/zero >x.bin").exit)
        die("cannot write a file of 2 GiB");
    uint64_t start = gb_now();
    shell_result ran = shell("gbctl run affine x=@x.bin -o y=y.bin");
    printf("  2 GiB in and 2 GiB out took %.1f s\n", us_since(start) / 1e6);
    if (ran.exit || strcmp(shell("stat -c %%s y.bin; tail -c 4 y.bin | od -An -f | tr -d ' '").out,
                           "2147483648\n1\n") != 0)
        die("the output is wrong: %s", ran.err);
    at_most("the peaks of gbctl, the daemon and its workers together, in MiB", peak_mib(), 512);
}
