/* Builds or warms one kernel version on every device that may run it. */
#pragma once

#include "daemon/sched/job.h"

typedef struct gbd_rollout gbd_rollout;

struct gbd_rollout {
    gbd_job *jobs[GBD_MAX_DEVICES];
    unsigned count, pending;
    gbd_task finish;
    void (*done)(gbd_rollout *rollout);
};

/* `done` is called later, from the loop, unless this fails. Close the rollout in either case. */
gb_status gbd_rollout_start(gbd_rollout *rollout, gbd_job_kind kind, gbd_kernel *kernel,
                            gbd_client *client, void (*done)(gbd_rollout *), gb_error *err);

/* The first failure, and its log, which lasts until the close. Trouble with a device says nothing
 * against the kernel, and is passed over if the kernel has succeeded on another. So is always a
 * device that lacks something which the source uses. */
gb_status gbd_rollout_outcome(const gbd_rollout *rollout, const char **log, gb_error *err);

/* Ends what is still under way. Accepts all zeros. */
void gbd_rollout_close(gbd_rollout *rollout);
