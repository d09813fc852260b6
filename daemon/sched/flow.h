/* The queues. A flow is one client's jobs for one kernel version on one device at one priority, in
 * order, and it exists only while it has any. A kernel's mailbox is all of its flows. */
#pragma once

#include "daemon/sched/device.h"

typedef struct gbd_flow {
    gb_list device_link, client_link;
    gbd_device *device;
    gbd_kernel *kernel;
    gbd_client *client;
    int32_t priority;
    gb_list jobs;
} gbd_flow;

/* Queues a placed job; one that has run before goes to the front. False when out of memory. */
bool gbd_flow_add(gbd_job *job);

/* If the job was the flow's last, frees the flow and returns true. */
bool gbd_flow_remove(gbd_flow *flow, gbd_job *job);

static inline gbd_job *gbd_flow_head(const gbd_flow *flow)
{
    return GB_OWNER(flow->jobs.next, gbd_job, link);
}

/* The flow with the best claim on a slot, among those that may run now, or NULL. Lowers `*wake` to
 * when one that must wait may. */
gbd_flow *gbd_flow_choose(const gbd_device *device, uint64_t now, uint64_t *wake);

/* Moves every job that is queued for the device to a list. */
void gbd_flows_evict(gbd_device *device, gb_list *jobs);
