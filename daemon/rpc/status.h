#pragma once

#include "daemon/sched/actor.h"

/* NULL when out of memory. */
Pb__JobCounts *gbd_counts_to_wire(gb_arena *arena, const gbd_job_counts *counts, uint64_t active);
