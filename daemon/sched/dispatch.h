/* Jobs of one kernel in one slot of a worker, and what becomes of them however that ends. */
#pragma once

#include "daemon/sched/crew.h"
#include "daemon/sched/flow.h"

typedef struct gbd_dispatch {
    gb_list link;
    uint64_t ticket;
    gbd_member *member;
    gbd_kernel *kernel;
    gb_list jobs;
    unsigned count;
    unsigned wanted; /* of its jobs, how many have not ended */
    gbd_block *work;
    uint64_t work_offset;
    uint64_t sent_at;
    bool careful; /* the worker waits after each node */
    bool loading; /* the worker has yet to start on its steps */
    gbd_scene scene;
    gbd_timer watchdog;
} gbd_dispatch;

/* Takes a batch from the flow and sends it. */
void gbd_dispatch_start(gbd_member *member, gbd_flow *flow, unsigned free_slots, uint64_t now);

/* A worker's reports. False if it has no such dispatch. */
bool gbd_dispatch_started(gbd_member *member, uint64_t ticket);
bool gbd_dispatch_done(gbd_member *member, const gbd_done *done);

/* Settles the dispatches of a worker that has died, by the cause of its doom. */
void gbd_dispatches_lost(gbd_member *member);
