/* The workers of a device: started when needed, replaced when they die, retired when idle. */
#pragma once

#include "daemon/pool/worker.h"
#include "daemon/sched/device.h"

/* Why a worker went, and so what becomes of the jobs in it. */
typedef enum gbd_cause {
    GBD_CAUSE_NONE,
    GBD_CAUSE_FAULT,   /* a kernel crashed it, poisoned it, or outran its time limit */
    GBD_CAUSE_TROUBLE, /* the device failed, or something outside killed it */
    GBD_CAUSE_RETIRED, /* it has no work that anybody wants */
} gbd_cause;

typedef struct gbd_member {
    gbd_worker worker;
    gbd_device *device;
    gb_list link;
    gb_list dispatches;
    unsigned busy, slots;
    bool used;      /* it has been sent a dispatch */
    bool exclusive; /* it runs a suspect, and takes nothing else */
    gbd_cause doom; /* set once it has been told to die */
    gb_error doom_error;
    uint64_t idle_since;
    gbd_timer idle, grace;
} gbd_member;

/* A worker that can take a dispatch now, or NULL. A suspect needs one that runs nothing. */
gbd_member *gbd_crew_find(const gbd_device *device, bool suspect, unsigned *free_slots);

/* For when work waits and no worker is free. Starts the workers that the device lacks, or one more
 * if all are stuck in long dispatches. Returns when to ask again. */
uint64_t gbd_crew_grow(gbd_device *device, uint64_t now);

/* Kills the worker. Its dispatches are settled when it has died. */
void gbd_member_doom(gbd_member *member, gbd_cause cause, const gb_error *err);

/* Call after any change to a worker's dispatches or to their jobs. */
void gbd_member_review(gbd_member *member);

/* "idle", "starting", "ready", "busy", "failing" or "down". */
const char *gbd_device_state(const gbd_device *device);

/* Kills every worker, for good. No job may be left that anybody waits for. */
void gbd_crews_dismiss(void);
