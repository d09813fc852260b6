/* One run of a graph: every size derived and checked, and every buffer given memory. */
#pragma once

#include "graph/graph.h"

/* A scalar argument of a kernel node, as the caller set it. */
typedef struct gb_override {
    unsigned node, param;
    gb_number number;
} gb_override;

/* What a call says beyond the binding of the graph's descriptor. */
typedef struct gb_graph_call {
    gb_override *overrides; /* sorted by node */
    size_t override_count;
    gb_layout *layouts; /* for each parameter, if any is loose: the shape that it came with */
} gb_graph_call;

/* Whether an argument's name has the form NODE.ARG and is not the descriptor's own. */
bool gb_graph_is_override(const gb_graph_model *graph, const char *name);
gb_status gb_graph_override(const gb_graph_model *graph, const gb_given *given, gb_graph_call *call,
                            gb_arena *arena, gb_error *err);

/* Keeps what the binding does not hold of the matched arguments. */
gb_status gb_graph_keep_shapes(const gb_graph_model *graph, const gb_given *const *matched,
                               gb_graph_call *call, gb_arena *arena, gb_error *err);

bool gb_graph_calls_agree(const gb_graph_model *graph, const gb_graph_call *a,
                          const gb_graph_call *b);

typedef struct gb_bound_buffer {
    uint64_t size;
    unsigned slot; /* of one that is not named */
} gb_bound_buffer;

typedef struct gb_bound_node {
    gb_binding binding; /* of a kernel */
    uint64_t turns;     /* of a repeat */
} gb_bound_node;

/* Buffers whose lives do not overlap, even across branches, share a slot of memory. */
typedef struct gb_graph_run {
    gb_bound_buffer *buffers;
    gb_bound_node *nodes;
    uint64_t *slot_sizes;
    unsigned slot_count;
    uint64_t working_bytes;
    uint64_t elements; /* that all turns of all nodes touch */
} gb_graph_run;

/* The run lives in the arena. */
gb_status gb_graph_bind(const gb_graph_model *graph, const gb_binding *binding,
                        const gb_graph_call *call, gb_arena *arena, gb_graph_run *run,
                        gb_error *err);
