/* A command graph: parsed, checked against its kernels, and put in the order that it runs in.
 *
 * To its callers a graph is a kernel. Its descriptor has a scalar for each parameter, an input for
 * each write node, an output for each read node, and "buffer.NAME" for each named buffer. */
#pragma once

#include "descriptor/geometry.h"
#include "descriptor/timing.h"

enum {
    GB_MOST_NODES = 16384,
    GB_MOST_GRAPH_BUFFERS = 4 * GB_MOST_NODES,
};

#define GB_NO_INDEX UINT32_MAX

typedef enum gb_op {
    GB_OP_KERNEL,
    GB_OP_WRITE,
    GB_OP_COPY,
    GB_OP_READ,
    GB_OP_BARRIER,
    GB_OP_MARKER,
    GB_OP_REPEAT,
    GB_OPS,
} gb_op;

const char *gb_op_name(gb_op op);

typedef struct gb_indices {
    unsigned *items;
    unsigned count;
} gb_indices;

/* False when out of memory. */
bool gb_indices_add(gb_indices *list, gb_arena *arena, unsigned index);

typedef struct gb_graph_array {
    const char *name; /* NULL for a kernel's scratch array, or an output that no node wants */
    gb_type type;
    unsigned rank; /* 0 if only a run tells its shape */
    const gb_expr *shape;
    const char *declaration; /* of its type and shape */
    const char *stored_as;   /* the daemon's name for a named buffer */
    unsigned param;          /* of a named buffer */

    unsigned writers;
    unsigned first_use, last_use; /* the positions of top-level nodes; 0 if it has none */
    bool swapped;
} gb_graph_array;

typedef struct gb_touch {
    unsigned buffer;
    bool reads, writes;
} gb_touch;

typedef struct gb_node_arg {
    enum {
        GB_UNSET,
        GB_FROM_BUFFER,
        GB_FROM_PARAM,
        GB_FROM_NUMBER,
        GB_FROM_EXPRESSION,
    } from;
    union {
        unsigned index;
        gb_number number;
        const gb_expr *expression;
    };
} gb_node_arg;

/* For each branch, the position of a top-level node on it. Positions count from 1. */
typedef struct gb_clock {
    unsigned at[GB_BRANCHES];
} gb_clock;

typedef struct gb_node {
    const char *name;
    gb_op op;
    unsigned within, depth; /* the repeat that holds it, or the root */
    gb_indices after;       /* of its siblings */
    gb_touch *touches;      /* for a repeat, those of its whole body */
    unsigned touch_count;

    unsigned from, to; /* buffers: a copy has both, and so has a repeat that swaps */
    unsigned param;    /* of a write or a read */

    const gb_descriptor *kernel;
    unsigned part;
    gb_node_arg *args;     /* one for each of the kernel's parameters */
    const gb_sizes *sizes; /* its own, or NULL */

    gb_expr count;
    gb_indices body; /* in the order that it runs */

    /* Of a top-level node. */
    unsigned position, branch;
    gb_clock waits; /* for whom on other branches, or 0 */
    gb_clock done;  /* what has finished before it starts */
    bool awaited;
} gb_node;

/* An entry of a table that is sorted by name. */
typedef struct gb_name {
    const char *name;
    unsigned index;
} gb_name;

typedef struct gb_graph_model {
    const gb_descriptor *descriptor;
    gb_node *nodes; /* as they were added, and then the root: a repeat of one turn */
    unsigned node_count;
    gb_name *node_names;
    gb_graph_array *buffers;
    unsigned buffer_count;
    const gb_descriptor *parts[GB_MOST_PARTS];
    unsigned part_count;
    const Pb__Argument *data[GB_MAX_PARAMS]; /* for each parameter with `default_data` */
    bool resizes;                            /* a node sets its own launch sizes */
    bool fuses;                              /* no group size changes with the number of slices */
    gb_clock tails;                          /* the last node on each side branch, or 0 */
} gb_graph_model;

static inline const gb_node *gb_graph_root(const gb_graph_model *graph)
{
    return &graph->nodes[graph->node_count];
}

/* The node with a name of this length, or GB_NO_INDEX. */
unsigned gb_graph_find(const gb_graph_model *graph, const char *name, size_t length);

/* NULL, with the error set, if there is no such kernel. */
typedef const gb_descriptor *gb_find_kernel_fn(const char *id, gb_error *err);

/* Both live in the arena, and point into `wire` and into the descriptors of the kernels. Errors
 * name the nodes at fault. */
gb_status gb_graph_parse(const Pb__Kernel *wire, gb_find_kernel_fn *find, gb_arena *arena,
                         gb_descriptor *descriptor, gb_graph_model *graph, gb_error *err);
