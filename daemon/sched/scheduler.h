/* Takes jobs to devices, and hands free slots to the jobs that wait.
 *
 * A job is placed when it is submitted and whenever it must run again. It waits at its kernel's
 * station until the kernel is built for that device, then in a flow, and then runs in a dispatch.
 */
#pragma once

#include "daemon/sched/device.h"

/* Takes a charged job. One that builds, warms or fetches has its `device` set. One with buffers has
 * asked for its hold. */
void gbd_submit(gbd_job *job);

/* Ends a job now, wherever it is. Does nothing to one that has ended. */
void gbd_abandon(gbd_job *job, const gb_error *why);

/* ---- For the rest of the scheduler ---- */

/* Takes on a job that has waited for its buffers. */
void gbd_resume(gbd_job *job);

/* Has the device's free slots filled before the loop sleeps. */
void gbd_schedule(gbd_device *device);

/* Runs a job again on the same device, without using an attempt. */
void gbd_requeue(gbd_job *job);

/* Charges a job an attempt, and runs it again if it has one left. */
void gbd_retry(gbd_job *job, const gb_error *cause);

/* Places each job that is queued for the device again. */
void gbd_place_anew(gbd_device *device);

/* Records a device's failure. If that opens its breaker, its queued jobs are placed anew. */
void gbd_trouble(gbd_device *device, const gb_error *cause);

/* No worker can start on the device, which costs each of its queued jobs an attempt. */
void gbd_device_unusable(gbd_device *device, const gb_error *cause);
