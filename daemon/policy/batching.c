#include "daemon/policy/batching.h"

/* Less work than this is not worth waking a second slot for. */
#define SMALLEST_SHARE (200 * GB_US)

enum {
    /* A fused launch often costs little more than one job, so it may be this many times longer. */
    FUSE_FACTOR = 32
};

gbd_batch_budget gbd_batch_budget_for(const gbd_batch_limits *limits,
                                      const gbd_batch_outlook *outlook)
{
    uint64_t fused = GB_MIN(outlook->first.ns * FUSE_FACTOR, limits->fuse_time);
    uint64_t time = GB_MAX(limits->time, outlook->waited ? limits->fuse_time : fused);
    if (outlook->free_slots > 1 && !outlook->waited)
        time = GB_MIN(time, GB_MAX(outlook->queued_ns / outlook->free_slots, SMALLEST_SHARE));
    return (gbd_batch_budget){GB_MIN(time, outlook->timeout / 4), limits->bytes, limits->jobs,
                              outlook->waited};
}

bool gbd_batch_spend(gbd_batch_budget *budget, gbd_estimate estimate, uint64_t bytes)
{
    /* A job of a size never seen could take any time, so it goes alone and teaches us. */
    if ((!estimate.sure && !budget->takes_unsure) || !budget->jobs || estimate.ns > budget->time ||
        bytes > budget->bytes)
        return false;
    budget->jobs--;
    budget->time -= estimate.ns;
    budget->bytes -= bytes;
    return true;
}
