/* Takes one dispatch's worth of jobs from the queues, and groups them into launches. */
#pragma once

#include "daemon/sched/flow.h"

/* Jobs that share a launch, chained by `fused_next`. */
typedef struct gbd_group {
    gbd_job *first, *last;
    unsigned count;
    uint64_t slices;
} gbd_group;

/* Takes the flow's first job, and what may join it from all flows of the same kernel and priority.
 * Appends the jobs to `jobs` and their groups to `groups`. The flow may be gone afterwards. */
void gbd_batch_take(gbd_flow *flow, unsigned free_slots, uint64_t now, gb_list *jobs,
                    gb_vec *groups);
