/* The devices that have been found, and how each is doing. A device is never forgotten: one that
 * goes away fails, and its breaker keeps work from it until it is back. */
#pragma once

#include "daemon/pool/discovery.h"
#include "daemon/sched/job.h"

typedef struct gbd_device {
    unsigned index;
    char id[64];
    gb_device_facts facts;
    const gbd_backend *backend;
    struct gbd_device *hardware; /* the first view of the same hardware; it carries the backlog */
    uint64_t backlog_ns;         /* estimated, of the jobs that are placed and not done */
    unsigned slots;              /* the most dispatches that one kernel may have on it */

    gb_list flows;
    gbd_task pass;
    gbd_timer wake;

    gb_list crew;
    uint64_t next_hire; /* no worker starts before this, after one has failed to */
    uint64_t last_used;

    gbd_breaker breaker;
    char last_error[256];
    uint64_t queued, running, completed, dispatches, restarts;
} gbd_device;

/* Adds the device unless it is known. */
void gbd_device_found(const gbd_backend *backend, const gb_device_facts *facts);

unsigned gbd_device_count(void);
gbd_device *gbd_device_at(unsigned index);

static inline gbd_station *gbd_station_of(gbd_kernel *kernel, const gbd_device *device)
{
    return &kernel->stations[device->index];
}

/* Puts a job on a device and into its backlog, and takes it out again. */
void gbd_device_burden(gbd_device *device, gbd_job *job);
void gbd_device_unburden(gbd_job *job);

/* Feed the breaker. `failed` says whether it has just opened. */
bool gbd_device_failed(gbd_device *device, const gb_error *cause);
void gbd_device_worked(gbd_device *device);

/* The first of the kernel's parts that the device cannot run, or NULL. */
const gbd_kernel *gbd_device_misses(const gbd_device *device, const gbd_kernel *kernel);

/* How soon it should be done with a job of this size. */
uint64_t gbd_device_finish_ns(const gbd_device *device, gbd_kernel *kernel, uint64_t elements);

/* The device as placement sees it for a job of this size. */
gbd_candidate gbd_device_candidate(const gbd_device *device, gbd_kernel *kernel, uint64_t elements,
                                   uint64_t now);
