/* Graphs give what their nodes give one by one. */
#include <stdlib.h>

#include "tests/conformance/conformance.h"

enum {
    BUFFERS = 7, /* the first is a named buffer, the next two are written */
    MOST_STEPS = 64,
    N = 300,
};

typedef enum kind {
    ADD,
    SAXPY,
    COPY,
    READ,
    BARRIER,
    MARKER,
    REPEAT, /* the next `a` steps, `turns` times, and swaps b and c */
} kind;

typedef struct step {
    kind kind;
    int a, b, c, turns;
    int after; /* or -1 */
} step;

typedef struct script {
    unsigned short seed[3];
    step steps[MOST_STEPS];
    int count;
    bool written[BUFFERS];
} script;

static int below(script *s, int bound)
{
    return (int)(nrand48(s->seed) % bound);
}

static int any_written(script *s, int but)
{
    int buffer;
    do
        buffer = below(s, BUFFERS);
    while (!s->written[buffer] || buffer == but);
    return buffer;
}

/* Within a repeat, whose count may be 0, only what is written already is written again. */
static step work(script *s, bool repeated)
{
    step next = {(kind)below(s, 3), .after = -1};
    next.c = repeated || next.kind == SAXPY ? any_written(s, -1) : below(s, BUFFERS);
    next.a = any_written(s, next.c);
    next.b = next.kind == SAXPY ? below(s, 5) - 2 : any_written(s, next.c);
    s->written[next.c] = true;
    return next;
}

static void make_script(script *s)
{
    s->written[0] = s->written[1] = s->written[2] = true;
    for (int length = 3 + below(s, 30); s->count < length;) {
        int choice = below(s, 20);
        step *next = &s->steps[s->count++];
        *next = choice < 14 ? work(s, false)
                            : (step){choice < 16 ? READ : (kind)(BARRIER + GB_MIN(choice - 16, 2)),
                                     any_written(s, -1), .after = -1};
        if (next->kind != REPEAT)
            continue;
        *next = (step){REPEAT, 1 + below(s, 3), any_written(s, -1), 0, below(s, 6), -1};
        next->c = any_written(s, next->b);
        for (int i = 0; i < next->a; i++)
            s->steps[s->count++] = work(s, true);
    }
    for (int buffer = 0; buffer < BUFFERS; buffer++)
        if (s->written[buffer] && below(s, 2))
            s->steps[s->count++] = (step){READ, buffer, .after = -1};
}

static void describe(gb_graph *graph, const step *now, int index)
{
    const char *name = text("s%d", index);
    const char *a = text("b%d", now->a);
    const char *c = text("b%d", now->c);
    if (now->kind == ADD || now->kind == SAXPY) {
        bool adds = now->kind == ADD;
        gb_graph_kernel(graph, name, adds ? "vector-add" : "saxpy");
        gb_graph_arg(graph, adds ? "a" : "x", a);
        gb_graph_arg(graph, adds ? "b" : "a", text(adds ? "b%d" : "%d", now->b));
        gb_graph_arg(graph, adds ? "c" : "y", c);
    } else if (now->kind == COPY) {
        gb_graph_copy(graph, name, a, c);
    } else if (now->kind == READ) {
        gb_graph_read(graph, name, a);
    } else if (now->kind == REPEAT) {
        gb_graph_repeat(graph, name, text("%d", now->turns));
        gb_graph_swap(graph, text("b%d", now->b), c);
    } else {
        (now->kind == BARRIER ? gb_graph_barrier : gb_graph_marker)(graph, name);
    }
    if (now->after >= 0)
        gb_graph_after(graph, text("s%d", now->after));
}

/* Some neighbours are added the wrong way round, with an edge that puts them right. */
static gb_graph *graph_of(script *s)
{
    gb_graph *graph = gb_graph_new("random");
    for (int i = 0; i < BUFFERS; i++)
        gb_graph_buffer(graph, text("b%d", i), i ? "f32[n]" : "f32[n] = buffer:state");
    gb_graph_write(graph, "x", "b1");
    gb_graph_write(graph, "y", "b2");
    for (int i = 0; i < s->count; i++) {
        step *now = &s->steps[i];
        if (i + 1 < s->count && now[0].kind <= READ && now[1].kind <= READ && !below(s, 4)) {
            now[1].after = i;
            describe(graph, now + 1, i + 1);
            describe(graph, now, i++);
            continue;
        }
        describe(graph, now, i);
        for (int k = 1; now->kind == REPEAT && k <= now->a; k++)
            describe(graph, now + k, ++i);
        if (now->kind == REPEAT)
            gb_graph_end_repeat(graph);
    }
    return graph;
}

static void run_alone(const subject *on, const step *now, float **buffers)
{
    gb_arg add[] = {gb_in_f32("a", buffers[now->a], N),
                    gb_in_f32("b", buffers[now->kind == ADD ? now->b : 0], N),
                    gb_out_f32("c", buffers[now->c], N)};
    gb_arg saxpy[] = {gb_i32("a", now->b), gb_in_f32("x", buffers[now->a], N),
                      gb_inout_f32("y", buffers[now->c], N)};
    gb_job job = now->kind == ADD ? (gb_job){"vector-add", add, 3} : (gb_job){"saxpy", saxpy, 3};
    if (now->kind == COPY)
        memcpy(buffers[now->c], buffers[now->a], N * sizeof(float));
    else if (now->kind < COPY)
        expect_ok(gb_run_jobs(gb, &job, 1, &on->options, NULL, &err));
}

static void expect_same(const float *got, const float *wanted, int seed, const char *what)
{
    for (size_t i = 0; i < N; i++)
        check_that(got[i] == wanted[i], __FILE__, __LINE__, "seed %d: %s[%zu] is %g, not %g", seed,
                   what, i, got[i], wanted[i]);
}

static void follow(const subject *on, const script *s, float **buffers, const gb_result *result,
                   int seed)
{
    for (const step *now = s->steps; now < s->steps + s->count; now++) {
        const char *name = text("s%d", (int)(now - s->steps));
        if (now->kind == READ)
            expect_same(gb_result_output(result, 0, name)->data, buffers[now->a], seed, name);
        run_alone(on, now, buffers);
        for (int turn = 0; now->kind == REPEAT && turn < now->turns; turn++) {
            for (int k = 1; k <= now->a; k++)
                run_alone(on, now + k, buffers);
            float *was = buffers[now->b];
            buffers[now->b] = buffers[now->c];
            buffers[now->c] = was;
        }
        now += now->kind == REPEAT ? now->a : 0;
    }
}

ON_EVERY_DEVICE(random_graphs_give_what_their_nodes_give_one_by_one)
{
    gb_buffer *state;
    expect_ok(gb_buffer_new(gb, N * sizeof(float), &state, &err));
    expect_ok(gb_buffer_name(state, "state", NULL, &err));
    unsigned side_branches = 0;
    for (int seed = 0; seed < 150; seed++) {
        script s = {{1, 2, (unsigned short)seed}};
        make_script(&s);
        float *buffers[BUFFERS];
        for (int i = 0; i < BUFFERS; i++)
            buffers[i] = small_numbers(N);
        expect_ok(gb_buffer_write(state, 0, buffers[0], N * sizeof(float), &err));

        gb_run_options options = on->options;
        gb_result *result;
        gb_arg args[] = {gb_in_f32("x", buffers[1], N), gb_in_f32("y", buffers[2], N)};
        options.graph = graph_of(&s);
        expect_ok(gb_run_jobs(gb, &(gb_job){NULL, args, 2}, 1, &options, &result, &err));
        follow(on, &s, buffers, result, seed);
        float kept[N];
        expect_ok(gb_buffer_read(state, 0, kept, sizeof kept, &err));
        expect_same(kept, buffers[0], seed, "state");

        const gb_outcome *outcome = gb_result_outcome(result, 0);
        expect_number(outcome->node_count, s.count + 2);
        for (size_t i = 0; i < outcome->node_count; i++)
            side_branches += outcome->nodes[i]->branch > 0;
        gb_result_free(result);
        gb_graph_free(options.graph);
    }
    expect(side_branches > 100);
    gb_buffer_free(state);
}

static gb_graph *chain_of(const char *kernel, const char *timeout)
{
    gb_graph *graph = gb_graph_new("chain");
    gb_graph_set(graph, "timeout", timeout);
    gb_graph_buffer(graph, "v0", "f32[1]");
    gb_graph_write(graph, "x", "v0");
    for (int i = 1; i <= 4; i++) {
        gb_graph_buffer(graph, text("v%d", i), "f32[1]");
        gb_graph_kernel(graph, text("k%d", i), kernel);
        gb_graph_arg(graph, "x", text("v%d", i - 1));
        gb_graph_arg(graph, "y", text("v%d", i));
    }
    gb_graph_read(graph, "y", "v4");
    return graph;
}

/* From x = 0, the nodes give 1, then 2 + b, which is the trouble that the third is handed. */
ON_REAL_DEVICES(a_node_that_crashes_or_hangs_is_named)
{
    add("k", on->code, "");
    gb_run_options options = on->options;
    options.graph = chain_of("k", "700ms");
    float y = 0;
    gb_arg args[] = {gb_in_f32("x", &(float){0}, 1), gb_out_f32("y", &y, 1),
                     gb_i32("k2.b", CRASH - 2)};
    gb_job job = {NULL, args, 3};
    expect_error(gb_run_jobs(gb, &job, 1, &options, NULL, &err), GB_ABORTED, "node 'k3': ");
    args[2] = gb_i32("k2.b", SPIN - 2);
    expect_error(gb_run_jobs(gb, &job, 1, &options, NULL, &err), GB_DEADLINE_EXCEEDED,
                 "node 'k3': ");
    job.arg_count = 2;
    expect_ok(gb_run_jobs(gb, &job, 1, &options, NULL, &err));
    expect_number(y, 15);
    gb_graph_free(options.graph);
}

/* Three buffers go round, so the inner swap alone does not bring them back. */
ON_EVERY_DEVICE(long_and_nested_repeats_keep_count)
{
    gb_run_options options = on->options;
    gb_graph *graph = options.graph = gb_graph_new("rounds");
    gb_graph_param(graph, "outer", "i32");
    const char *names[] = {"a", "b", "c", "one"};
    for (size_t i = 0; i < GB_COUNT(names); i++) {
        gb_graph_buffer(graph, names[i], "f32[1]");
        gb_graph_write(graph, text("set-%s", names[i]), names[i]);
        gb_graph_data(graph, gb_in_f32(NULL, &(float){i < 3 ? 100.0F * (float)i : 1}, 1));
    }
    gb_graph_repeat(graph, "rounds", "outer");
    gb_graph_swap(graph, "b", "c");
    gb_graph_repeat(graph, "inner", "3");
    gb_graph_swap(graph, "a", "b");
    gb_graph_kernel(graph, "count", "saxpy");
    gb_graph_arg(graph, "x", "one");
    gb_graph_arg(graph, "y", "a");
    gb_graph_end_repeat(graph);
    gb_graph_end_repeat(graph);
    for (size_t i = 0; i < 3; i++)
        gb_graph_read(graph, names[i], names[i]);
    const int counts[] = {0, 1, 2, 3, 4, 5, 3001};
    for (size_t i = 0; i < GB_COUNT(counts); i++) {
        float wanted[3] = {0, 100, 200};
        for (int round = 0; round < counts[i]; round++)
            memcpy(wanted, (float[]){wanted[1] + 1, wanted[2], wanted[0] + 2}, sizeof wanted);
        float got[3];
        gb_arg args[] = {gb_i32("outer", counts[i]), gb_out_f32("a", got, 1),
                         gb_out_f32("b", got + 1, 1), gb_out_f32("c", got + 2, 1)};
        expect_ok(gb_run_jobs(gb, &(gb_job){NULL, args, 4}, 1, &options, NULL, &err));
        for (size_t k = 0; k < 3; k++)
            expect_number(got[k], wanted[k]);
    }
    gb_graph_free(graph);
}
