/* Writes the steps of a dispatch: copies, clears and launches, and the memory that they use. */
#pragma once

#include "daemon/pool/worker.h"
#include "daemon/sched/device.h"

typedef struct gbd_planner {
    gbd_steps *steps;
    const gbd_kernel *kernel;
    const gbd_device *device;
    bool unified;
    uint64_t work_size, signal_count;
} gbd_planner;

/* Where an array is: on the host, or on the device. */
typedef struct gbd_home {
    gb_operand from; /* what the kernel reads */
    gb_operand to;   /* what it writes */
    bool as_is;      /* an output that starts with what is there */
} gbd_home;

void gbd_add_step(gbd_planner *p, gb_step step, const gb_operand *operands, size_t count);
void gbd_add_copy(gbd_planner *p, gb_operand to, gb_operand from);
void gbd_add_zero(gbd_planner *p, gb_operand range);

gb_operand gbd_in_block(gbd_span span);
gb_operand gbd_in_work(gbd_planner *p, uint64_t size);

/* New memory that the device's kernels can use. */
gb_operand gbd_in_reach(gbd_planner *p, uint64_t size);
bool gbd_is_in_reach(const gbd_planner *p, gb_operand operand);

static inline gb_operand gbd_part_of(gb_operand whole, uint64_t offset, uint64_t size)
{
    whole.offset += offset;
    whole.size = size;
    return whole;
}

/* A call of a kernel or graph, cut into pieces of at most `max_batch` slices. */
typedef struct gbd_pieces {
    const gb_descriptor *descriptor;
    const gb_binding *whole;
    gbd_home *homes; /* one for each parameter; moved on to each piece in turn */
    uint64_t left;   /* slices */

    const gb_binding *binding; /* of the current piece; NULL before the first */
    gb_binding own;
    gb_any_binding room;
} gbd_pieces;

/* Its sizes must have been checked. There is at least one piece. */
void gbd_pieces_start(gbd_pieces *pieces, const gb_descriptor *descriptor, const gb_binding *whole,
                      uint64_t slices, gbd_home *homes);
bool gbd_pieces_next(gbd_pieces *pieces);

/* Launches one of the kernel's parts, through copies of the arrays that are out of its reach.
 * `step` has its kind and number. `resizing` may be NULL. */
void gbd_add_launch(gbd_planner *p, gb_step step, const gb_binding *binding, const gbd_home *homes,
                    const gb_resizing *resizing);
