/* What becomes of a job whose worker failed. */
#pragma once

#include "base/base.h"

typedef struct gbd_retry_policy {
    uint64_t attempts;
    uint64_t backoff; /* before the second attempt; it doubles for each after that */
} gbd_retry_policy;

/* All zeros is a job that nothing has happened to. */
typedef struct gbd_history {
    unsigned failures;       /* attempts lost to device trouble */
    unsigned reruns;         /* as a suspect, which use no attempt */
    uint64_t failed_devices; /* a set of device indices */
    bool failed_on_gpu;
} gbd_history;

static inline bool gbd_retry_is_last(const gbd_retry_policy *policy, const gbd_history *history)
{
    return history->failures && history->failures + 1 >= policy->attempts;
}

/* The wait before the next attempt on a device: none if the job has not failed there. Jitter, taken
 * from `random`, adds up to a quarter. */
uint64_t gbd_retry_delay(const gbd_retry_policy *policy, const gbd_history *history,
                         unsigned device, uint32_t random);

/* The circumstances of a kernel fault, as one job in that worker saw them. */
typedef struct gbd_scene {
    bool alone;   /* no other job was in the worker while it was */
    bool fresh;   /* the worker had run nothing before it */
    bool overdue; /* its own launch outran the time limit */
} gbd_scene;

/* Whether the job is to blame. If not, it runs again, alone. */
bool gbd_is_guilty(const gbd_history *history, gbd_scene scene);
