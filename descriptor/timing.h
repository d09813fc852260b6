/* What a worker needs to know of graphs. */
#pragma once

#include "base/base.h"

enum {
    GB_DEEPEST_REPEAT = 4,
    GB_BRANCHES = 4,
    GB_MOST_PARTS = 256, /* different kernels in one */
};

/* When a device worked on one node. It lies in memory that the worker shares with the daemon, so
 * that it outlives a crash. */
typedef struct gb_timing {
    uint64_t start, end; /* on any one clock; an `end` of 0 means that it had no work */
    uint64_t busy;
    volatile uint64_t awaited; /* set while the worker waits for its work, and after that failed */
} gb_timing;

static inline void gb_timing_add(gb_timing *timing, uint64_t start, uint64_t end)
{
    timing->start = timing->end ? GB_MIN(timing->start, start) : start;
    timing->end = GB_MAX(timing->end, GB_MAX(end, 1));
    timing->busy += end > start ? end - start : 0;
}
