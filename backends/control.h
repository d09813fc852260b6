/* What the daemon and a worker say to each other, over a Unix socket on descriptor 3.
 *
 * Both are of one version, which the hello proves, so messages are plain structs. Array data never
 * travels here: a block of host memory is sent once as a memfd, and named by its id from then on.
 *
 *   gpubridge-worker probe MODULE CACHE   sends a hello with its devices, and exits
 *   gpubridge-worker serve MODULE CACHE   takes OPEN, sends a hello, then takes the other orders */
#pragma once

#include "backends/backend.h"

enum {
    GB_CONTROL_FD = 3,
    GB_MOST_SLOTS = 16,
};

typedef enum gb_control_kind {
    GB_ORDER_OPEN = 1, /* gb_order_open */
    GB_ORDER_MAP,      /* gb_order_map, with the memfd */
    GB_ORDER_UNMAP,    /* a block's id */
    GB_ORDER_DEFINE,   /* gb_order_define, then a packed Kernel */
    GB_ORDER_FORGET,   /* a kernel's id */
    GB_ORDER_EVICT,    /* the id of a resident array */
    GB_ORDER_DISPATCH, /* gb_order_dispatch, then its kernels, temporaries, steps and operands */
    GB_REPORT_HELLO,   /* gb_report_hello, then its gb_device_facts, then a message */
    GB_REPORT_STARTED, /* a dispatch's ticket: its kernels are loaded */
    GB_REPORT_DONE,    /* gb_report_done, then a message, then a log */
} gb_control_kind;

typedef struct gb_control_header {
    uint32_t kind;
    uint32_t size; /* of what follows */
} gb_control_header;

typedef struct gb_order_open {
    gb_device_facts device;
    uint64_t slots;
} gb_order_open;

typedef struct gb_order_map {
    uint64_t block, size;
    uint64_t writable;
} gb_order_map;

typedef struct gb_order_define {
    uint64_t kernel;
    uint64_t target;
} gb_order_define;

typedef enum gb_space {
    GB_SPACE_NONE,      /* a scalar, or a local array */
    GB_SPACE_BLOCK,     /* host memory */
    GB_SPACE_WORK,      /* host memory, from where the dispatch's own part of its block starts */
    GB_SPACE_TEMPORARY, /* device memory that lasts for the dispatch; the id is its index */
    GB_SPACE_RESIDENT,  /* device memory that stays; made on first use, with `bits` as its size */
} gb_space;

typedef struct gb_operand {
    uint64_t space, id;
    uint64_t offset, size;
    uint64_t bits;
    uint64_t shape[GB_MAX_RANK];
} gb_operand;

/* Steps take their operands from the dispatch's list, in turn. Outside a node, a step that touches
 * only host memory runs at once, so it must not depend on an earlier launch. */
typedef enum gb_step_kind {
    GB_STEP_COPY,     /* to, from */
    GB_STEP_ZERO,     /* one */
    GB_STEP_LAUNCH,   /* one for each parameter; the number is the kernel's place in the list */
    GB_STEP_ESTIMATE, /* as a launch */

    /* For graphs. */
    GB_STEP_NODE,   /* the gb_timing of the steps that follow, or an empty operand to leave nodes */
    GB_STEP_BRANCH, /* the number of the queue that they go to */
    GB_STEP_SIGNAL, /* numbered from 0 within the dispatch */
    GB_STEP_WAIT,   /* for the signal of that number */
    GB_STEP_REPEAT, /* the steps up to the matching end, a number of times that is at least 1 */
    GB_STEP_END,
} gb_step_kind;

typedef struct gb_step {
    uint64_t kind, number;
    gb_geometry geometry;
} gb_step;

/* One with no steps only compiles and loads its kernels. They are listed by id, and its temporaries
 * by size. */
typedef struct gb_order_dispatch {
    uint64_t ticket;
    uint64_t work_block, work_offset;
    uint32_t kernel_count, temporary_count, step_count, operand_count;
    uint32_t report_start;
    uint32_t careful; /* wait after each node, so that a crash shows whose it is */
} gb_order_dispatch;

typedef struct gb_report_hello {
    char version[32]; /* stays first, so that every version can tell another */
    uint32_t code, hotplug;
    uint32_t device_count, message_size;
} gb_report_hello;

typedef struct gb_report_done {
    uint64_t ticket;
    uint64_t launch_ns, total_ns;
    uint64_t estimate_ns, working_bytes; /* the answer to GB_STEP_ESTIMATE */
    uint32_t code, message_size;
} gb_report_done;
