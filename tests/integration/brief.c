/* Brief launches on PoCL, which run on the worker's own thread. */
#include "tests/integration/integration.h"

SUITE(brief);

#define DEVICE "opencl-pocl:0"

enum {
    GROUP = 8
};

/* Reverses each group through local memory, divides, and tells where its stack is. */
static const char SOURCE[] =
    "__kernel void k(__global const volatile int *x, __global int *y, __global ulong *stack,\n"
    "                __local int *tile) {\n"
    "    volatile int here = x[get_global_id(0)];\n"
    "    tile[get_local_id(0)] = here;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    y[get_global_id(0)] = 840 / tile[7 - get_local_id(0)];\n"
    "    stack[0] = (ulong)&here;\n"
    "    if (here == 7) printf(\"seven\\n\");\n"
    "    if (here == -1) y[1L << 44] = 1;\n"
    "    while (x[0] == -2) here = 0;\n"
    "}";

static int32_t x[GROUP] = {1, 2, 3, 4, 5, 6, 7, 8}, y[GROUP];
static uint64_t stack;
static gb_run_options options = {sizeof options};
static const char *printed;

static void start(void)
{
    daemon_start(WITH_POCL);
    need_pocl();
    gb_kernel *kernel = gb_kernel_new("k");
    gb_kernel_arg(kernel, "x: in i32[n]");
    gb_kernel_arg(kernel, "y: out i32[n] = uninit");
    gb_kernel_arg(kernel, "stack: out u64[1] = uninit");
    gb_kernel_arg(kernel, "tile: local i32[8]");
    gb_kernel_set(kernel, "group", "8");
    gb_kernel_set(kernel, "threads", "n");
    gb_kernel_set(kernel, "timeout", "1s");
    gb_kernel_opencl(kernel, SOURCE);
    expect_ok(gb_add_kernel(gb, kernel, &err));
    gb_kernel_free(kernel);
}

static gb_status run(void)
{
    gb_arg args[] = {gb_in("x", GB_I32, x, 1, &(uint64_t){GROUP}), gb_out("y", GB_I32, y, GROUP),
                     gb_out("stack", GB_U64, &stack, 1)};
    gb_result *result;
    gb_status status = gb_run_jobs(gb, &(gb_job){"k", args, 3}, 1, &options, &result, &err);
    printed = text("%s", result ? gb_result_outcome(result, 0)->log : "");
    gb_result_free(result);
    return status;
}

static bool runs_on_the_main_thread(void)
{
    expect_ok(run());
    for (int i = 0; i < GROUP; i++)
        expect_number(y[i], 840.0 / (GROUP - i));
    expect_text(printed, "seven\n");
    const char *line =
        strstr(read_file(text("/proc/%u/maps", device_now(DEVICE)->worker_pids[0])), "[stack]");
    while (line[-1] != '\n')
        line--;
    char *dash;
    return stack >= strtoull(line, &dash, 16) && stack < strtoull(dash + 1, NULL, 16);
}

Test(brief, a_kernel_that_proves_brief_leaves_the_pool_and_gives_the_same)
{
    start();
    expect(!runs_on_the_main_thread());
    eventually(runs_on_the_main_thread());
    x[0] = 0; /* OpenCL C has a division by zero give some number */
    expect_ok(run());
    expect_number(y[0], 840.0 / GROUP);
}

Test(brief, an_operators_choice_of_drivers_stands)
{
    setenv("POCL_DEVICES", "pthread", 1);
    start();
    for (int i = 0; i < 50; i++)
        expect(!runs_on_the_main_thread());
}

static void misbehave(const char *words)
{
    eventually(runs_on_the_main_thread());
    x[0] = -1;
    expect_error(run(), GB_ABORTED, words);
    x[0] = 1;
    eventually(runs_on_the_main_thread());
    x[0] = -2;
    expect_error(run(), GB_DEADLINE_EXCEEDED, words);
    x[0] = 1;
    expect_ok(run());
}

Test(brief, one_that_then_crashes_or_hangs_fails_as_any_other)
{
    start();
    misbehave("k faulted on " DEVICE);
}

Test(brief, one_that_then_crashes_or_hangs_in_a_graph_is_named)
{
    start();
    gb_graph *graph = options.graph = gb_graph_new("g");
    gb_graph_set(graph, "timeout", "1s");
    gb_graph_buffer(graph, "in", "i32[8]");
    gb_graph_buffer(graph, "out", "i32[8]");
    gb_graph_buffer(graph, "where", "u64[1]");
    gb_graph_write(graph, "x", "in");
    gb_graph_kernel(graph, "middle", "k");
    gb_graph_arg(graph, "x", "in");
    gb_graph_arg(graph, "y", "out");
    gb_graph_arg(graph, "stack", "where");
    gb_graph_read(graph, "y", "out");
    gb_graph_read(graph, "stack", "where");
    misbehave("node 'middle': ");
    gb_graph_free(graph);
}
