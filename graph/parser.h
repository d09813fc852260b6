/* The passes of gb_graph_parse. Each takes time in step with the graph's size, and recurses only
 * into repeats. */
#pragma once

#include "graph/graph.h"

typedef struct gb_graph_parser {
    const Pb__Graph *wire;
    gb_find_kernel_fn *find;
    gb_arena *arena;
    gb_descriptor *descriptor;
    gb_params params;
    gb_graph_model *graph;
    gb_name *buffer_names;
    gb_error *err;
} gb_graph_parser;

/* Looks up a declared buffer. */
gb_status gb_graph_buffer_named(const gb_graph_parser *parser, const char *name, unsigned *index);

/* Adds a buffer of all zeros. NULL, with the error set, if it cannot. */
gb_graph_array *gb_graph_buffer_add(gb_graph_parser *parser, unsigned *index);

/* Records that a node uses a buffer. */
gb_status gb_graph_touch(gb_graph_parser *parser, gb_node *node, gb_touch touch);

/* Puts the node's name before the error, unless `status` is GB_OK. */
gb_status gb_node_blame(const gb_node *node, gb_status status, gb_error *err);

/* link.c: gives a kernel node its kernel and arguments. */
gb_status gb_node_link(gb_graph_parser *parser, gb_node *node, const Pb__Graph__Node *wire);

/* order.c: sorts each body, and completes each node's `after`. */
gb_status gb_graph_order(gb_graph_parser *parser);

/* check.c: finds what no run could get right. The second needs the finished descriptor. */
gb_status gb_graph_check_reads(gb_graph_parser *parser);
gb_status gb_graph_check_shapes(gb_graph_parser *parser);

/* branches.c: numbers the top-level nodes, and spreads independent ones over the branches. */
void gb_graph_branch(gb_graph_model *graph);
