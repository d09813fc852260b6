/* A chain of kernels as one graph, and the time to check a large graph. */
#include "tests/bench/affine.h"

enum {
    LENGTH = 20
};

static float x[SMALL];
static float y[SMALL];

/* From 0, the chain gives 2^20 - 1. */
static void check_chain(float *end)
{
    if (end[SMALL - 1] != (1 << LENGTH) - 1)
        die("the chain gave %g", end[SMALL - 1]);
    end[SMALL - 1] = 0;
}

static gb_graph *chain(const char *id, int length, bool backwards)
{
    gb_graph *graph = gb_graph_new(id);
    gb_graph_buffer(graph, "v0", "f32[rows, 256]");
    gb_graph_write(graph, "x", "v0");
    for (int i = 1; i <= length; i++) {
        char names[4][16];
        int step = backwards ? length + 1 - i : i;
        for (int k = 0; k < 4; k++)
            snprintf(names[k], sizeof names[k], "%c%d", "vk"[k / 2], step - k % 2);
        gb_graph_buffer(graph, names[0], "f32[rows, 256]");
        gb_graph_kernel(graph, names[2], "affine");
        gb_graph_arg(graph, "x", names[1]);
        gb_graph_arg(graph, "y", names[0]);
        if (backwards && step > 1)
            gb_graph_after(graph, names[3]);
    }
    gb_graph_read(graph, "y", text("v%d", length));
    return graph;
}

static void as_graph(void *graph)
{
    gb_arg args[] = {gb_2d(gb_in_f32("x", x, 0), 1, SMALL), gb_out_f32("y", y, SMALL)};
    must(gb_run_graph(gb, graph, args, 2, NULL, &err));
    check_chain(y);
}

static void one_call(void *from)
{
    gb_arg args[] = {gb_in_f32("x", from, SMALL), gb_out_f32("y", y, SMALL)};
    must(gb_run(gb, "affine", args, 2, NULL, &err));
}

static void as_calls(void *unused)
{
    (void)unused;
    for (int i = 0; i < LENGTH; i++)
        one_call(i ? y : x);
    check_chain(y);
}

static void in_process(void *unused)
{
    (void)unused;
    affine_chain(x, y, LENGTH);
    check_chain(y);
}

typedef struct checked {
    int length;
    bool backwards;
} checked;

/* Each has a new id, so that the daemon has not seen it. */
static double check_ms(void *context)
{
    static int serial;
    const checked *c = context;
    gb_graph *graph = chain(text("g%d", serial++), c->length, c->backwards);
    uint64_t start = gb_now();
    must(gb_check_graph(gb, graph, NULL, &err));
    double ms = us_since(start) / 1e3;
    gb_graph_free(graph);
    return ms;
}

void bench_graph(void)
{
    affine_start_daemon();
    gb_graph *graph = chain("chain", LENGTH, false);
    contender runs[] = {
        {"20 kernels in process, with one wait", "us", time_us, &(timed){in_process, NULL, 1000}},
        {"one blocking call over the lane", "us", time_us, &(timed){one_call, x, 1000}},
        {"20 blocking calls", "us", time_us, &(timed){as_calls, NULL, 100}},
        {"20 kernels as a graph", "us", time_us, &(timed){as_graph, graph, 1000}},
    };
    race(runs, GB_COUNT(runs), 9);
    at_least("20 calls / graph", runs[2].median / runs[3].median, 5);
    at_most("graph / (in process + one call)", runs[3].median / (runs[0].median + runs[1].median),
            1.5);
    gb_graph_free(graph);

    contender checks[] = {
        {"checking 1,000 nodes", "ms", check_ms, &(checked){1000, false}},
        {"checking 10,000 nodes", "ms", check_ms, &(checked){10000, false}},
        {"1,000, each added before what it depends on", "ms", check_ms, &(checked){1000, true}},
        {"10,000 of those", "ms", check_ms, &(checked){10000, true}},
    };
    race(checks, GB_COUNT(checks), 9);
    at_most("10,000 nodes / 1,000", checks[1].median / checks[0].median, 15);
    at_most("the same, added backwards", checks[3].median / checks[2].median, 15);
}
