/* Changes to the catalog while it serves: compile, store, switch. Jobs of the old version drain by
 * themselves, since each holds its own.
 *
 * Changes to one id take effect in the order that they were asked for. One that fails changes
 * nothing. */
#pragma once

#include "daemon/catalog/sources.h"

typedef struct gbd_change gbd_change;

typedef struct gbd_change_request {
    const char *id;     /* to remove; or */
    gbd_kernel *kernel; /* to put, which the change retains */
    gbd_origin origin;
    gbd_client *client;
    /* Called later, from the loop. `err` is NULL on success, and `log` may be. */
    void (*done)(void *context, const gb_error *err, const char *log);
    void *context;
} gbd_change_request;

/* NULL when out of memory. */
gbd_change *gbd_change_start(const gbd_change_request *request);

/* `done` is not called. A change that has reached the disk still takes effect. */
void gbd_change_abandon(gbd_change *change);

/* Makes the catalog's kernels from folders match a new reading, which this frees. */
void gbd_change_folders(gbd_reading *reading);

/* For shutting down: abandons all, and says whether none is still writing. */
bool gbd_changes_stop(void);
