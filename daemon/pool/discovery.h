/* Finds devices with short-lived workers, since a driver may crash or hang while it is asked.
 *
 * A driver can come up after the daemon, so a backend that has shown no GPU is asked again, at
 * growing intervals. */
#pragma once

#include "daemon/loop/loop.h"
#include "daemon/pool/process.h"

typedef struct gbd_backend {
    char *name, *module;
    gb_error absence; /* why it offers no device; GB_OK if it offers one */

    gbd_process *probe;
    gb_vec found; /* gb_device_facts, from the probe under way */
    bool settled; /* there is no more to find */
} gbd_backend;

typedef struct gbd_discovery_events {
    void (*found)(const gbd_backend *backend, const gb_device_facts *device); /* on every scan */
    void (*first_scan_done)(void);
} gbd_discovery_events;

/* With no names, takes every backend that is installed. */
gb_status gbd_discovery_start(const gb_names *backends, const gbd_discovery_events *events,
                              gb_error *err);

/* Asks every backend again now. */
void gbd_discovery_rescan(void);
void gbd_discovery_stop(void);

const gbd_backend *gbd_backends(size_t *count);
