/* Puts the placement policy to the devices as they are. */
#pragma once

#include "daemon/sched/device.h"

/* If there is none, ends the job and returns NULL. */
gbd_device *gbd_choose_device(gbd_job *job, uint64_t now);

/* Why each device would or would not get the job; one reason for each device. */
void gbd_explain(const gbd_job *job, gbd_reason *reasons);

/* Whether the kernel's own and the daemon's criteria let it run on the device. */
bool gbd_is_permitted(gbd_kernel *kernel, const gbd_device *device);
