/* How much of a kernel's queue goes into one dispatch. */
#pragma once

#include "daemon/policy/estimate.h"

typedef struct gbd_batch_limits {
    uint64_t time, bytes, jobs;
    uint64_t fuse_time; /* for a kernel whose jobs can share a launch; else 0 */
} gbd_batch_limits;

/* What the queue and the device look like when a slot falls free. */
typedef struct gbd_batch_outlook {
    gbd_estimate first; /* of the job at the head */
    uint64_t queued_ns;
    unsigned free_slots;
    uint64_t timeout; /* the kernel's */
    bool waited;      /* the kernel has a max_delay, and so wants its jobs together */
} gbd_batch_outlook;

typedef struct gbd_batch_budget {
    uint64_t time, bytes, jobs;
    bool takes_unsure;
} gbd_batch_budget;

gbd_batch_budget gbd_batch_budget_for(const gbd_batch_limits *limits,
                                      const gbd_batch_outlook *outlook);

/* Takes one job out of the budget. False if it does not fit. */
bool gbd_batch_spend(gbd_batch_budget *budget, gbd_estimate estimate, uint64_t bytes);
