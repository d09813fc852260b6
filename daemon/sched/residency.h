/* Where a buffer's current content is.
 *
 * Every buffer has host memory. A GPU keeps a copy of each buffer that its jobs use. After a job
 * there has written one, that copy is the only current one, until somebody needs it elsewhere and
 * it is fetched. */
#pragma once

#include "daemon/sched/device.h"

static inline bool gbd_resides_on(const gbd_buffer *buffer, const gbd_device *device)
{
    return device->facts.is_gpu && !device->facts.unified && buffer->kind != GBD_SHARED &&
           buffer->host.size;
}

static inline bool gbd_host_is_current(const gbd_buffer *buffer)
{
    return !buffer->writer;
}

/* Has the host's copy made current. `ready` is called from the loop, even if that fails. */
void gbd_residency_fetch(gbd_buffer *buffer, gbd_host_wait *wait, void (*ready)(gbd_host_wait *));

/* Records that the host's copy was written. */
void gbd_residency_host_written(gbd_buffer *buffer, uint64_t offset, uint64_t size);

/* The set of devices that have a current copy of the job's largest buffer. */
uint64_t gbd_residency_holders(const gbd_job *job);

/* Whether a placed job can be queued now. If not, it has ended, or resumes after a fetch. */
bool gbd_residency_prepare(gbd_job *job);

/* Records that a dispatch will use the device's copy, and says whether that is stale. */
bool gbd_residency_claim(gbd_buffer *buffer, const gbd_device *device);

/* Records what a job that has ended did to its buffers. */
void gbd_residency_settle(gbd_job *job);

/* Frees every device's copy. */
void gbd_residency_drop(gbd_buffer *buffer);

/* Frees the device's copies that nobody uses and that the host also has. */
void gbd_residency_make_room(const gbd_device *device);

/* The device's worker is gone, and its copies with it. True if a buffer was lost. */
bool gbd_residency_forget(const gbd_device *device);

bool gbd_residency_holds_sole_copy(const gbd_device *device);
