/* Turns groups of jobs into the steps of a dispatch.
 *
 * Inputs stay where they are, unchanged, so that a job can always run again. All that a dispatch
 * writes on the host lies in one block of its own, the work block, and ends against that block's
 * guard pages. */
#pragma once

#include "daemon/pool/worker.h"
#include "daemon/sched/batch.h"

typedef struct gbd_plan {
    gbd_steps steps;
    gbd_block *work; /* a reference for the caller, or NULL */
    uint64_t work_offset;
} gbd_plan;

/* Reuses the memory of `plan->steps`. Sets each job's `batch_size`, and the offsets of its outputs
 * from `work_offset`. Fails for want of memory, or if a graph's steps are too many. */
gb_status gbd_plan_make(gbd_plan *plan, const gbd_device *device, const gbd_group *groups,
                        size_t count, gb_error *err);
