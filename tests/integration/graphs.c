#include "tests/integration/integration.h"

SUITE(graphs);

#define X "{'name':'x','op':'write','buffer':'a'}"
#define SAXPY(name, x, y, more)                                                                    \
    "{'name':'" name "','op':'kernel','kernel':'saxpy','args':{'x':'" x "','y':'" y "'}" more "}"
#define READ(buffer) "{'name':'r','op':'read','buffer':'" buffer "'}"

/* Single quotes stand for double ones. */
static void write_graph(const char *settings, const char *nodes)
{
    char *json = text("{%s'buffers':{'a':'f32[n]','b':'f32[n]','c':'f32[n]','long':'f32[n + 1]',"
                      "'ints':'i32[n]','pair':'f32[2]','one':'f32[1]'},'nodes':[%s]}",
                      settings, nodes);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    write_file("g.json", json);
}

static const char *run_graph(const char *nodes, const char *args)
{
    write_graph("", nodes);
    shell_result ran = shell("gbctl graph run g.json %s", args);
    return ran.exit ? ran.err : ran.out;
}

Test(graphs, runs_with_new_inputs_shapes_and_overrides)
{
    daemon_start(CPU_ONLY);
    const char *run = text("gbctl graph run %s", source("examples/scale-then-sum.json"));
    expect_text(shell("%s x=1,2,3 scale.a=3", run).out, "78\n");
    expect_text(shell("%s x=1,2,3", run).out, "72\n");
    expect_text(shell("%s x=1,2 y=5,5 scale.a=0.5", run).out, "11.5\n");
    expect_within(shell("%s x=1,2", run).err, "y has 3 elements, but x sets n to 2");
    expect_within(shell("%s x=1,2,3 scale.b=1", run).err, "saxpy has no argument 'b'");
    expect_within(shell("%s x=1,2,3 keep.a=1", run).err, "no kernel node 'keep'");
    expect_within(shell("%s x=1,2,3 scale.x=1", run).err, "only a node's scalars");
    expect_within(shell("%s x=1,2,3 --dry-run", run).out, "would run on cpu:0");

    write_graph("'params':{'k':'i32 = 2','gain':'f32 = 0.5'},", X
                ",{'op':'copy','from':'a','to':'b'},"
                "{'op':'kernel','kernel':'saxpy','args':{'a':'k * n','x':'a','y':'b'}},"
                "{'op':'kernel','kernel':'saxpy','args':{'a':'gain','x':'a','y':'b'}}," READ("b"));
    expect_text(shell("gbctl graph run g.json x=2,4").out, "11\n22\n");
    expect_text(shell("gbctl graph run g.json x=2 k=5 gain=-1").out, "10\n");
}

Test(graphs, explicit_edges_outrank_the_order_of_adding_and_no_others_do)
{
    daemon_start(CPU_ONLY);
#define TWO X ",{'name':'y','op':'write','buffer':'b'},"
    expect_text(run_graph(TWO SAXPY("p", "a", "b", "") "," SAXPY("q", "b", "a", "") "," READ("b"),
                          "x=1 y=10"),
                "11\n");
    expect_text(run_graph(TWO SAXPY("p", "a", "b", ",'after':'q'") "," SAXPY("q", "b", "a",
                                                                             "") "," READ("b"),
                          "x=1 y=10"),
                "21\n");
    /* The read conflicts with q alone, so it stays before q even though p pulls q forward. */
    expect_text(run_graph(TWO "{'name':'p','op':'marker','after':'q'}," READ("a") "," SAXPY(
                              "q", "b", "a", ""),
                          "x=1 y=10"),
                "1\n");
}

Test(graphs, a_check_names_the_nodes_at_fault)
{
    daemon_start(CPU_ONLY);
    add("only-opencl", OPENCL, "");
    static const char *const CASES[][2] = {
        {"", "the graph is empty"},
        {X "," X, "two nodes are called 'x'"},
        {X ",{'name':'m','op':'marker','after':['xx']}", "node 'm': there is no node 'xx'"},
        {X "," READ("aa"), "node 'r': there is no buffer 'aa'"},
        {X ",{'name':'k','op':'kernel','kernel':'saxp'}", "node 'k': no kernel 'saxp'; did you"},
        {"{'name':'p','op':'marker','after':'q'},{'name':'q','op':'marker','after':'s'},"
         "{'name':'s','op':'marker','after':'p'}",
         "p -> q -> s -> p"},
        {"{'name':'p','op':'marker','after':'p'}", "p -> p"},
        {"{'name':'p','op':'marker','after':'q'},{'name':'wall','op':'barrier'},"
         "{'name':'q','op':'marker'}",
         "p -> q -> wall -> p"},
        {X "," SAXPY("k", "a", "ints", ""),
         "node 'k': y: it takes type f32, but 'ints' has type i32"},
        {X ",{'name':'y','op':'write','buffer':'long'}," SAXPY("k", "a", "long", ""),
         "node 'k': the shape of 'long'"},
        {X ",{'name':'k','op':'kernel','kernel':'vector-sum','args':{'x':'a','sum':'pair'}}",
         "node 'k': the shape of 'pair'"},
        {X ",{'name':'k','op':'copy','from':'a','to':'long'}", "node 'k': the shapes differ"},
        {X ",{'name':'k','op':'copy','from':'a','to':'ints'}", "'ints' has type i32"},
        {X "," READ("b"), "node 'r' reads 'b', which nothing has written"},
        {X "," SAXPY("k", "a", "b", ""), "node 'k' reads 'b', which nothing has written"},
        {X "," SAXPY("k", "a", "a", ""), "one of them is written"},
        {X ",{'op':'repeat','count':2,'swap':['a','c'],'nodes':[{'name':'k','op':'copy','from':'a',"
           "'to':'b'}]}",
         "node 'k' reads 'a'"},
        {X ",{'name':'k','op':'kernel','kernel':'saxpy','args':{'x':'a'}}", "y is missing"},
        {X ",{'name':'k','op':'kernel','kernel':'only-opencl','args':{'x':'a'}}",
         "share no device: cpu:0 cannot run node 'k' (only-opencl)"},
        {X ",{'name':'y','op':'write','buffer':'pair','data':[1,2,3]}", "its data has shape [3]"},
        {X ",{'name':'k','op':'copy','form':'a'}", "node 'k': no key 'form' in copy; did you"},
        {X ",{'op':'repeat','count':2,'nodes':[" READ("a") "]}", "a read cannot be repeated"},
        {X ",{'op':'loop'}", "node 2: there is no op 'loop'"},
        {X ",", "g.json: line 1, column"},
    };
    for (size_t i = 0; i < GB_COUNT(CASES); i++) {
        write_graph("", CASES[i][0]);
        shell_result checked = shell("gbctl graph check g.json");
        expect(checked.exit == 1 || checked.exit == 2);
        expect_within(checked.err, CASES[i][1]);
    }
}

static gb_graph *long_chain(int length, bool backwards)
{
    gb_graph *graph = gb_graph_new("long");
    gb_graph_buffer(graph, "v0", "f32[n]");
    gb_graph_write(graph, "x", "v0");
    for (int i = 1; i <= length; i++) {
        int step = backwards ? length + 1 - i : i;
        gb_graph_buffer(graph, text("v%d", step), "f32[n]");
        gb_graph_kernel(graph, text("k%d", step), "vector-add");
        gb_graph_arg(graph, "a", text("v%d", step - 1));
        gb_graph_arg(graph, "b", "v0");
        gb_graph_arg(graph, "c", text("v%d", step));
        gb_graph_after(graph, step > 1 ? text("k%d", step - 1) : "x");
    }
    gb_graph_read(graph, "y", text("v%d", length));
    return graph;
}

Test(graphs, a_deep_graph_runs_in_the_memory_of_a_shallow_one)
{
    daemon_start(CPU_ONLY);
    enum {
        N = 1024
    };
    static float x[N] = {[N - 1] = 2};
    static float y[N];
    gb_arg args[] = {gb_in_f32("x", x, N), gb_out_f32("y", y, N)};
    for (int backwards = 0; backwards < 2; backwards++) {
        gb_graph *graph = long_chain(16000, backwards);
        expect_ok(gb_run_graph(gb, graph, args, 2, NULL, &err));
        expect_number(y[N - 1], 32002);
        gb_result *plan;
        gb_run_options dry = {sizeof dry, .dry_run = true, .graph = graph};
        expect_ok(gb_run_jobs(gb, &(gb_job){NULL, args, 2}, 1, &dry, &plan, &err));
        expect(gb_result_outcome(plan, 0)->plan->working_bytes < 16000 * sizeof x / 8);
        gb_result_free(plan);
        gb_graph_free(graph);
    }
    gb_graph *huge = long_chain(16383, false);
    expect_error(gb_check_graph(gb, huge, NULL, &err), GB_INVALID_ARGUMENT, "limit of 16384");
    gb_graph_free(huge);
}

#define TWICE                                                                                      \
    X ",{'name':'p','op':'kernel','kernel':'k','args':{'x':'a','y':'b'}},"                         \
      "{'name':'q','op':'kernel','kernel':'k','args':{'x':'b','y':'c'}},"                          \
      "{'name':'y','op':'read','buffer':'c'}"

Test(graphs, a_stored_graph_fuses_follows_its_kernels_and_outlives_the_daemon)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    write_graph("'id':'twice','batch':'n','max_delay':'20ms','max_batch':4,", TWICE);
    expect_within(shell("gbctl graph add g.json").out, "added twice: ready on cpu:0");
    gb_result *result = run_each("twice", (float[]){1, 2, 3}, 3, NULL);
    for (size_t i = 0; i < 3; i++) {
        expect_number(first_output(result, i), 4 * (i + 1) + 3);
        expect_number(gb_result_outcome(result, i)->batch_size, 3);
    }
    gb_result_free(result);
    expect_text(shell("gbctl run twice x=0,1,2,3,4,5 q.b=0").out, "2\n6\n10\n14\n18\n22\n");
    expect_text(shell("gbctl run twice x=0,1,2 q.b=0 --batch-size 2").out, "2\n6\n10\n");

    gb_arg plain[] = {gb_in_f32("x", &(float){1}, 1), gb_f32("q.b", 100)};
    gb_job jobs[] = {{"twice", plain, 1}, {"twice", plain, 2}};
    expect_ok(gb_run_jobs(gb, jobs, 2, NULL, &result, &err));
    expect(first_output(result, 0) == 7 && first_output(result, 1) == 106);
    gb_result_free(result);

    add("k", NATIVE, "b=10");
    expect_text(shell("gbctl run twice x=1").out, "34\n");
    daemon_stop(SIGTERM);
    daemon_start(CPU_ONLY);
    expect_text(shell("gbctl run twice x=1").out, "34\n");
    expect_ok(gb_remove_kernel(gb, "k", &err));
    expect_within(shell("gbctl run twice x=1").err, "twice: node 'p': no kernel 'k'");
    expect_within(shell("gbctl kernel list").out, "twice");
    expect_ok(gb_remove_kernel(gb, "twice", &err));
}

Test(graphs, a_failed_node_stops_those_after_it)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    write_graph("", X ",{'name':'p','op':'kernel','kernel':'k','args':{'x':'a','y':'b'}},"
                      "{'name':'t','op':'write','buffer':'one','data':-9},"
                      "{'name':'q','op':'kernel','kernel':'k','args':{'x':'one'},'after':'p'}");
    expect_within(shell("gbctl graph run g.json x=%d", REFUSE).err, "node 'p': ");
    expect_text(read_file("tally"), "");
    expect_number(shell("gbctl graph run g.json x=1").exit, 0);
    expect_number(strlen(read_file("tally")), 1);
}

Test(graphs, is_timed_out_retried_and_moved_to_the_cpu_as_one_job)
{
    daemon_start(with_scripted_gpus(1));
    add("k", NATIVE, "");
    write_graph("", TWICE);
    write_file("script-0", "l.");
    expect_within(shell("gbctl --json graph run g.json x=1").out,
                  "\"device\":\"opencl-test:0\",\"attempts\":2,\"fallback\":false");
    write_file("script-0", "m.m.");
    const char *moved = shell("gbctl --json graph run g.json x=1").out;
    expect_within(moved, "\"device\":\"cpu:0\",\"attempts\":3,\"fallback\":true");
    expect_within(moved, "\"data\":[7]");
    expect_within(shell("gbctl graph run g.json x=1 q.sleep_ms=20000 --timeout 200ms").err,
                  "DEADLINE_EXCEEDED");
}

Test(graphs, uses_named_published_and_shared_buffers)
{
    daemon_start(with_scripted_gpus(1));
    write_file("w.csv", "1,2,3\n");
    write_file("g.json",
               "{\"buffers\":{\"w\":\"buffer:weights\",\"s\":\"buffer:state\"},\"nodes\":[{\"op\":"
               "\"kernel\",\"kernel\":\"saxpy\",\"args\":{\"a\":10,\"x\":\"w\",\"y\":\"s\"}}]}");
    expect_number(
        shell("gbctl buffer put weights w.csv --publish && gbctl buffer put state w.csv && "
              "gbctl graph run g.json && gbctl graph run g.json --prefer-cpu && "
              "gbctl buffer get state s.csv")
            .exit,
        0);
    expect_text(read_file("s.csv"), "21,42,63\n");

    gb_buffer *shared;
    expect_ok(gb_buffer_new_shared(gb, 3 * sizeof(float), &shared, &err));
    gb_graph *graph = gb_graph_new("in-place");
    gb_graph_buffer(graph, "w", "buffer:weights");
    gb_graph_buffer(graph, "s", "buffer:state");
    gb_graph_copy(graph, "fill", "w", "s");
    gb_graph_kernel(graph, "k", "saxpy");
    gb_graph_arg(graph, "x", "w");
    gb_graph_arg(graph, "y", "s");
    gb_arg in_place = gb_at(gb_out_f32("buffer.s", NULL, 3), shared, 0);
    expect_ok(gb_run_graph(gb, graph, &in_place, 1, NULL, &err));
    expect_number(((float *)gb_buffer_data(shared))[2], 6);
    gb_graph_copy(graph, "back", "s", "w");
    expect_error(gb_run_graph(gb, graph, NULL, 0, NULL, &err), GB_PERMISSION_DENIED, "published");
    gb_graph_free(graph);
    gb_buffer_free(shared);
}

Test(graphs, only_an_admin_sets_launch_sizes_or_stores_one)
{
    daemon_start(WITH_POCL "--listen tcp://127.0.0.1:0");
    need_pocl();
    add("k", OPENCL, "");
    const char *as_user = text("gbctl --url tcp://127.0.0.1:%d", daemon_port("tcp"));
    write_graph("", TWICE);
    expect_text(shell("%s graph run g.json x=1", as_user).out, "7\n");
    expect_within(shell("%s graph add g.json", as_user).err, "PERMISSION_DENIED");
    write_graph("",
                X ",{'name':'z','op':'copy','from':'a','to':'b'},{'name':'p','op':'kernel',"
                  "'kernel':'k','args':{'x':'a','y':'b'},'threads':'n - 1','group':1}," READ("b"));
    expect_text(shell("gbctl graph run g.json x=1,2,3").out, "3\n5\n3\n");
    expect_within(shell("%s graph run g.json x=1,2,3", as_user).err, "sets launch sizes");
}

Test(graphs, the_picture_example_matches_numpy_and_is_drawn_and_traced)
{
    daemon_start(WITH_POCL);
    need_pocl();
    shell_result ran = shell(
        "set -e; for k in %1$s/*.kernel; do gbctl kernel add $k; done; "
        "gbctl run fractal w=200 h=120 -o image=in.pgm; gbctl graph dot %1$s/edges.json >g.dot; "
        "gbctl graph run %1$s/edges.json image=@in.pgm passes=3 -o picture=out.pgm "
        "-o counts=counts.npy --trace trace.json; $GB_PYTHON %2$s",
        source("examples/edges"), source("tests/integration/edges_reference.py"));
    check_that(ran.exit == 0, __FILE__, __LINE__, "%s", ran.err);
    expect_within(read_file("g.dot"), "\"soften\" -> \"sobel\";");
    expect_within(read_file("g.dot"), "subgraph \"cluster-soften\"");
}

Test(graphs, the_builder_reports_its_first_error)
{
    daemon_start(CPU_ONLY);
    gb_graph *graph = gb_graph_new("g");
    gb_graph_after(graph, "x");
    gb_graph_end_repeat(graph);
    expect_error(gb_check_graph(gb, graph, NULL, &err), GB_INVALID_ARGUMENT, "add a node first");
    gb_graph_free(graph);
    graph = gb_graph_new("g");
    gb_graph_repeat(graph, "open", "2");
    expect_error(gb_add_graph(gb, graph, &err), GB_INVALID_ARGUMENT, "'open' has no end");
    gb_graph_free(graph);
}

/* Copying so much default data is left to another thread, while later requests arrive. */
Test(graphs, small_inputs_beside_large_default_data_stay_their_own)
{
    enum {
        LARGE = 1 << 18,
        CALLS = 200
    };
    daemon_start(CPU_ONLY);
    gb_graph *graph = gb_graph_new("g");
    gb_graph_buffer(graph, "large", "f32[m]");
    gb_graph_buffer(graph, "small", "f32[1]");
    gb_graph_write(graph, "table", "large");
    gb_graph_data(graph, gb_in_f32(NULL, gb_arena_zeroed(harness_arena(), LARGE, 4), LARGE));
    gb_graph_write(graph, "x", "small");
    gb_graph_read(graph, "y", "small");
    expect_ok(gb_add_graph(gb, graph, &err));
    gb_graph_free(graph);
    float y[CALLS];
    gb_call *calls[CALLS];
    for (size_t i = 0; i < CALLS; i++) {
        gb_arg args[] = {gb_in_f32("x", &(float){(float)i}, 1), gb_out_f32("y", &y[i], 1)};
        expect_ok(gb_submit(gb, &(gb_job){"g", args, 2}, 1, NULL, &calls[i], &err));
    }
    for (size_t i = 0; i < CALLS; i++) {
        expect_ok(gb_finish(calls[i], NULL, &err));
        expect_number(y[i], i);
    }
}
