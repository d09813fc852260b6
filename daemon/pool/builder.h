/* Compiles and test-loads kernels in short-lived workers, a few at a time, so that a compiler
 * neither delays nor kills a running kernel. The result goes to the disk cache. */
#pragma once

#include "daemon/pool/worker.h"

typedef struct gbd_build gbd_build;

typedef struct gbd_build_result {
    gb_error outcome;
    bool device_trouble; /* the failure says nothing about the kernel */
    gb_bytes log;
} gbd_build_result;

/* What it points to must last until the build is done or cancelled. */
typedef struct gbd_build_request {
    const char *module;
    const gb_device_facts *device;
    gbd_definition kernel;
    /* Called from the loop. The build is gone by then. */
    void (*done)(void *context, const gbd_build_result *result);
    void *context;
} gbd_build_request;

/* NULL when out of memory. */
gbd_build *gbd_build_start(const gbd_build_request *request);

/* Accepts NULL. */
void gbd_build_cancel(gbd_build *build);

/* For shutting down: kills the compilers, and starts no more. No build is reported done. */
void gbd_builds_stop(void);
