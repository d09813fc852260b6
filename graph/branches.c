/* A branch is an in-order queue of the device. A chain of kernels stays on one, and a kernel that
 * depends on no branch's latest takes the one that has been left alone for longest. Transfers and
 * repeats keep to branch 0. Vector clocks leave out the waits that others imply. */
#include "graph/parser.h"

typedef struct branch {
    gb_clock done; /* once its latest node has finished */
    unsigned latest_work;
} branch;

static gb_node *node_at(const gb_graph_model *g, unsigned position)
{
    return &g->nodes[gb_graph_root(g)->body.items[position - 1]];
}

static void learn_from(gb_clock *clock, const gb_node *finished)
{
    for (unsigned b = 0; b < GB_BRANCHES; b++)
        clock->at[b] = GB_MAX(clock->at[b], finished->done.at[b]);
    clock->at[finished->branch] = GB_MAX(clock->at[finished->branch], finished->position);
}

static unsigned choose(const gb_graph_model *g, const branch *branches, const gb_node *node)
{
    if (node->op == GB_OP_WRITE || node->op == GB_OP_READ || node->op == GB_OP_REPEAT)
        return 0;
    gb_clock known = {0};
    for (unsigned i = 0; i < node->after.count; i++)
        learn_from(&known, &g->nodes[node->after.items[i]]);
    unsigned follows = GB_NO_INDEX;
    unsigned idlest = 0;
    for (unsigned b = 0; b < GB_BRANCHES; b++) {
        unsigned latest = branches[b].latest_work;
        if (known.at[b] >= latest &&
            (follows == GB_NO_INDEX || latest > branches[follows].latest_work))
            follows = b;
        idlest = latest < branches[idlest].latest_work ? b : idlest;
    }
    return follows != GB_NO_INDEX ? follows : idlest;
}

static void enqueue(const gb_graph_model *g, branch *on, gb_node *node)
{
    for (unsigned i = 0; i < node->after.count; i++) {
        const gb_node *earlier = &g->nodes[node->after.items[i]];
        unsigned *wait = &node->waits.at[earlier->branch];
        if (earlier->position > on->done.at[earlier->branch])
            *wait = GB_MAX(*wait, earlier->position);
    }
    for (unsigned b = 0; b < GB_BRANCHES; b++) {
        if (node->waits.at[b]) {
            node_at(g, node->waits.at[b])->awaited = true;
            learn_from(&on->done, node_at(g, node->waits.at[b]));
        }
    }
    node->done = on->done;
    on->done.at[node->branch] = node->position;
    if (node->op == GB_OP_KERNEL || node->op == GB_OP_COPY || node->op == GB_OP_REPEAT)
        on->latest_work = node->position;
}

void gb_graph_branch(gb_graph_model *g)
{
    branch branches[GB_BRANCHES] = {0};
    for (unsigned position = 1; position <= gb_graph_root(g)->body.count; position++) {
        gb_node *node = node_at(g, position);
        node->position = position;
        node->branch = choose(g, branches, node);
        enqueue(g, &branches[node->branch], node);
        for (unsigned i = 0; i < node->touch_count; i++) {
            gb_graph_array *buffer = &g->buffers[node->touches[i].buffer];
            buffer->first_use = buffer->first_use ? buffer->first_use : position;
            buffer->last_use = position;
        }
    }
    for (unsigned b = 1; b < GB_BRANCHES; b++)
        if ((g->tails.at[b] = branches[b].done.at[b]))
            node_at(g, g->tails.at[b])->awaited = true;
}
