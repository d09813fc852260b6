#include "graph/times.h"

/* A node without work is reached when the last of those that it waits for ends. */
// NOLINTNEXTLINE(misc-no-recursion): GB_DEEPEST_REPEAT bounds it
static void settle_body(const gb_graph_model *g, const gb_node *repeat, gb_timing *times,
                        uint64_t origin)
{
    gb_timing *whole = &times[repeat - g->nodes];
    for (unsigned i = 0; i < repeat->body.count; i++) {
        const gb_node *node = &g->nodes[repeat->body.items[i]];
        gb_timing *own = &times[repeat->body.items[i]];
        uint64_t reached = whole->start;
        for (unsigned k = 0; k < node->after.count; k++)
            reached = GB_MAX(reached, times[node->after.items[k]].end);
        if (own->end && node->op != GB_OP_REPEAT) {
            own->start -= GB_MIN(own->start, origin);
            own->end -= GB_MIN(own->end, origin);
        } else {
            *own = (gb_timing){.start = reached, .end = reached};
            settle_body(g, node, times, origin);
        }
        whole->end = GB_MAX(whole->end, own->end);
        whole->busy += own->busy;
    }
}

void gb_graph_settle_times(const gb_graph_model *g, gb_timing *times)
{
    uint64_t origin = UINT64_MAX;
    for (unsigned i = 0; i < g->node_count; i++)
        origin = times[i].end ? GB_MIN(origin, times[i].start) : origin;
    times[g->node_count] = (gb_timing){0};
    settle_body(g, gb_graph_root(g), times, origin);
}

const gb_node *gb_graph_awaited(const gb_graph_model *g, const gb_timing *times)
{
    for (unsigned i = 0; i < g->node_count; i++)
        if (times[i].awaited)
            return &g->nodes[i];
    return NULL;
}
