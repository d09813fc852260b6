/* Every buffer of a graph gets a place within the device's reach. A swap exchanges places and moves
 * nothing, so a repeat is written out turn by turn until each buffer is back where it began, and
 * the worker loops over that stretch. */
#include "daemon/sched/plan_graph.h"

enum {
    MOST_STEPS = 256 * 1024
};

typedef struct place {
    gb_operand memory;
    bool exists;
    uint64_t clean; /* how much of it, from the start, holds nothing of another client's */
} place;

typedef struct graph_planner {
    gbd_planner *p;
    const gb_graph_model *graph;
    const gb_binding *binding;
    const gbd_home *homes;
    gb_graph_run run;
    gb_operand times;
    bool one_client;
    gb_arena arena;

    place *places;      /* one for each slot, and then one for each buffer */
    unsigned *place_of; /* for each buffer; GB_NO_INDEX until it is first used */
    uint64_t *signals;  /* for each position; 0 is the start */
    unsigned branch, used_branches;
} graph_planner;

static void steer(graph_planner *g, gb_step_kind kind, uint64_t number)
{
    gbd_add_step(g->p, (gb_step){.kind = kind, .number = number}, NULL, 0);
}

static void signal_at(graph_planner *g, unsigned position)
{
    g->signals[position] = g->p->signal_count++;
    steer(g, GB_STEP_SIGNAL, 0);
}

static void go_to(graph_planner *g, unsigned branch, const gb_clock *waits)
{
    if (branch != g->branch)
        steer(g, GB_STEP_BRANCH, branch);
    if (branch && !(g->used_branches & (1U << branch)))
        steer(g, GB_STEP_WAIT, g->signals[0]);
    g->branch = branch;
    g->used_branches |= 1U << branch;
    for (unsigned b = 0; b < GB_BRANCHES; b++)
        if (waits->at[b])
            steer(g, GB_STEP_WAIT, g->signals[waits->at[b]]);
}

static void enter(graph_planner *g, const gb_node *node)
{
    size_t index = (size_t)(node - g->graph->nodes);
    gb_operand timing = gbd_part_of(g->times, index * sizeof(gb_timing), sizeof(gb_timing));
    gbd_add_step(g->p, (gb_step){.kind = GB_STEP_NODE}, &timing, 1);
}

static void settle(graph_planner *g, unsigned buffer, gb_operand memory, uint64_t clean)
{
    g->place_of[buffer] = g->run.slot_count + buffer;
    g->places[g->place_of[buffer]] = (place){memory, true, clean};
}

static place *place_of(graph_planner *g, unsigned buffer)
{
    if (g->place_of[buffer] == GB_NO_INDEX)
        g->place_of[buffer] = g->run.buffers[buffer].slot;
    place *found = &g->places[g->place_of[buffer]];
    if (!found->exists) {
        uint64_t size = g->run.slot_sizes[g->place_of[buffer]];
        /* The work block is cleared when it passes to another client. */
        *found = (place){gbd_in_reach(g->p, size), true, g->p->unified ? size : 0};
    }
    return found;
}

static gb_operand memory_of(graph_planner *g, unsigned buffer)
{
    return gbd_part_of(place_of(g, buffer)->memory, 0, g->run.buffers[buffer].size);
}

/* For a step that writes all of it. */
static gb_operand overwritten(graph_planner *g, unsigned buffer)
{
    place *own = place_of(g, buffer);
    own->clean = GB_MAX(own->clean, g->run.buffers[buffer].size);
    return memory_of(g, buffer);
}

static void add_kernel(graph_planner *g, const gb_node *node)
{
    const gb_descriptor *kernel = node->kernel;
    const gb_binding *binding = &g->run.nodes[node - g->graph->nodes].binding;
    gbd_home homes[GB_MAX_PARAMS];
    for (unsigned i = 0; i < kernel->param_count; i++) {
        const gb_param *param = &kernel->params[i];
        unsigned buffer = node->args[i].index;
        homes[i] = (gbd_home){0};
        if (!gb_param_has_memory(param))
            continue;
        homes[i].from = homes[i].to = memory_of(g, buffer);
        if (!gb_param_is_input(param) &&
            !(param->uninit && g->one_client && place_of(g, buffer)->clean >= homes[i].to.size))
            gbd_add_zero(g->p, overwritten(g, buffer));
    }
    gb_resizing resizing = {node->sizes, g->binding->variables};
    gbd_pieces pieces;
    gbd_pieces_start(&pieces, kernel, binding, gb_binding_slices(kernel, binding), homes);
    while (gbd_pieces_next(&pieces))
        gbd_add_launch(g->p, (gb_step){.kind = GB_STEP_LAUNCH, .number = node->part},
                       pieces.binding, homes, node->sizes ? &resizing : NULL);
}

/* An input that nothing else writes is used where it is. */
static void add_write(graph_planner *g, const gb_node *node)
{
    const gb_graph_array *buffer = &g->graph->buffers[node->to];
    gb_operand input = gbd_part_of(g->homes[node->param].from, 0, g->run.buffers[node->to].size);
    if (buffer->writers == 1 && !buffer->stored_as && !node->depth && gbd_is_in_reach(g->p, input))
        settle(g, node->to, input, input.size);
    else
        gbd_add_copy(g->p, overwritten(g, node->to), input);
}

static size_t step_count(const graph_planner *g)
{
    return g->p->steps->steps.size / sizeof(gb_step);
}

// NOLINTBEGIN(misc-no-recursion): GB_DEEPEST_REPEAT bounds it
static gb_status add_node(graph_planner *g, const gb_node *node, gb_error *err);

static gb_status add_turn(graph_planner *g, const gb_node *repeat, gb_error *err)
{
    for (unsigned i = 0; i < repeat->body.count; i++)
        GB_TRY(add_node(g, &g->graph->nodes[repeat->body.items[i]], err));
    if (repeat->from != GB_NO_INDEX) {
        unsigned was = g->place_of[repeat->from];
        g->place_of[repeat->from] = g->place_of[repeat->to];
        g->place_of[repeat->to] = was;
    }
    return GB_OK;
}

static gb_status add_repeat(graph_planner *g, const gb_node *node, gb_error *err)
{
    unsigned *began = gb_arena_zeroed(&g->arena, node->touch_count, sizeof *began);
    if (!began)
        return gb_out_of_memory(err);
    for (unsigned i = 0; i < node->touch_count; i++) {
        unsigned buffer = node->touches[i].buffer;
        if (g->place_of[buffer] == GB_NO_INDEX) /* with a count of 0, nothing else writes it */
            gbd_add_zero(g->p, overwritten(g, buffer));
        began[i] = g->place_of[buffer];
    }
    uint64_t turns = g->run.nodes[node - g->graph->nodes].turns;
    if (!turns)
        return GB_OK;
    size_t opening = step_count(g);
    uint64_t period = 0;
    steer(g, GB_STEP_REPEAT, 1);
    for (bool back = false; !back && period < turns; period++) {
        GB_TRY(add_turn(g, node, err));
        back = true;
        for (unsigned i = 0; i < node->touch_count; i++)
            back &= g->place_of[node->touches[i].buffer] == began[i];
    }
    steer(g, GB_STEP_END, 0);
    if (!g->p->steps->steps.failed)
        ((gb_step *)g->p->steps->steps.data)[opening].number = turns / period;
    for (turns %= period; turns; turns--)
        GB_TRY(add_turn(g, node, err));
    return GB_OK;
}

static gb_status add_node(graph_planner *g, const gb_node *node, gb_error *err)
{
    if (step_count(g) > MOST_STEPS)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the graph takes more than %d steps", MOST_STEPS);
    if (!node->depth)
        go_to(g, node->branch, &node->waits);
    enter(g, node);
    if (node->op == GB_OP_KERNEL)
        add_kernel(g, node);
    else if (node->op == GB_OP_WRITE)
        add_write(g, node);
    else if (node->op == GB_OP_COPY)
        gbd_add_copy(g->p, overwritten(g, node->to), memory_of(g, node->from));
    else if (node->op == GB_OP_READ)
        gbd_add_copy(g->p,
                     gbd_part_of(g->homes[node->param].to, 0, g->run.buffers[node->from].size),
                     memory_of(g, node->from));
    else if (node->op == GB_OP_REPEAT)
        GB_TRY(add_repeat(g, node, err));
    if (node->awaited)
        signal_at(g, node->position);
    return GB_OK;
}
// NOLINTEND(misc-no-recursion)

/* A named buffer is used in place, unless it is swapped or out of reach. */
static void move_named(graph_planner *g, bool back)
{
    for (unsigned i = 0; i < g->graph->buffer_count; i++) {
        const gb_graph_array *buffer = &g->graph->buffers[i];
        if (!buffer->stored_as || !buffer->first_use)
            continue;
        const gb_param *param = &g->graph->descriptor->params[buffer->param];
        const gbd_home *home = &g->homes[buffer->param];
        uint64_t size = g->run.buffers[i].size;
        gb_operand own = gbd_part_of(gb_param_is_output(param) ? home->to : home->from, 0, size);
        bool moves = buffer->swapped || !gbd_is_in_reach(g->p, own);
        if (!back)
            settle(g, i, moves ? gbd_in_reach(g->p, size) : own, moves ? 0 : size);
        if (moves && !back && gb_param_is_input(param))
            gbd_add_copy(g->p, overwritten(g, i),
                         gbd_part_of(gbd_is_in_reach(g->p, own) ? own : home->from, 0, size));
        if (moves && back && gb_param_is_output(param))
            gbd_add_copy(g->p, own, memory_of(g, i));
    }
}

static gb_status add_piece(graph_planner *g, const gbd_job *job, gb_error *err)
{
    const gb_graph_model *graph = g->graph;
    const gb_node *root = gb_graph_root(graph);
    g->run = job->graph->run; // NOLINT(clang-analyzer-core.NullDereference): no group is empty
    if (g->binding != &job->binding)
        GB_TRY(gb_graph_bind(graph, g->binding, &job->graph->call, &g->arena, &g->run, err));
    g->places =
        gb_arena_zeroed(&g->arena, g->run.slot_count + graph->buffer_count, sizeof *g->places);
    g->place_of = gb_arena_alloc(&g->arena, graph->buffer_count * sizeof *g->place_of);
    g->signals = gb_arena_zeroed(&g->arena, root->body.count + 1, sizeof *g->signals);
    if (!g->places || !g->place_of || !g->signals)
        return gb_out_of_memory(err);
    memset(g->place_of, 0xff, graph->buffer_count * sizeof *g->place_of);
    g->used_branches = 0;

    enter(g, root);
    move_named(g, false);
    if (memcmp(&graph->tails, &(gb_clock){0}, sizeof(gb_clock)) != 0)
        signal_at(g, 0);
    for (unsigned i = 0; i < root->body.count; i++)
        GB_TRY(add_node(g, &graph->nodes[root->body.items[i]], err));
    go_to(g, 0, &graph->tails);
    enter(g, root);
    move_named(g, true);
    gbd_add_step(g->p, (gb_step){.kind = GB_STEP_NODE}, &(gb_operand){0}, 1);
    return GB_OK;
}

gb_status gbd_plan_graph(gbd_planner *p, const gbd_group *group, gbd_pieces *pieces, gb_error *err)
{
    graph_planner g = {p, p->kernel->graph, .homes = pieces->homes, .one_client = true};
    g.times = gbd_in_work(p, (g.graph->node_count + 1) * sizeof(gb_timing));
    gbd_add_zero(p, g.times);
    for (gbd_job *job = group->first; job; job = job->fused_next) {
        job->graph->times_offset = g.times.offset;
        g.one_client &= job->client == group->first->client;
    }
    gb_status status = GB_OK;
    while (status == GB_OK && gbd_pieces_next(pieces)) {
        g.binding = pieces->binding;
        status = add_piece(&g, group->first, err);
    }
    gb_arena_free(&g.arena);
    return status;
}
