/* One gpubridge-worker process and its control socket.
 *
 * A process says hello, then reports, and ends exactly once. Nothing that it sends is trusted. */
#pragma once

#include "backends/control.h"

typedef struct gbd_process gbd_process;

typedef struct gbd_hello {
    bool hotplug;
    const gb_device_facts *devices;
    size_t device_count;
    gb_error outcome;
} gbd_hello;

typedef struct gbd_ending {
    bool crashed; /* by its own doing, and not by a signal from outside */
    char how[96]; /* "was killed by SIGKILL" */
} gbd_ending;

/* The process is gone after `ended`. A handler may kill or dismiss it. */
typedef struct gbd_process_events {
    void (*hello)(void *owner, const gbd_hello *hello);
    bool (*report)(void *owner, gb_control_kind kind, gb_bytes body); /* false if it is nonsense */
    void (*ended)(void *owner, const gbd_ending *ending);
} gbd_process_events;

/* `mode` is "probe" or "serve". `label` only shows in ps. With no hello in time, it is killed. */
gb_status gbd_process_start(const char *mode, const char *module, const char *label,
                            const gbd_process_events *events, void *owner, gbd_process **process,
                            gb_error *err);

/* Sends an order made of `parts`, with `fd` unless that is -1. If it cannot, it kills the process.
 */
void gbd_process_order(gbd_process *process, gb_control_kind kind, const gb_bytes *parts,
                       size_t count, int fd);

/* No more reports come, and `ended` follows soon, even if a driver keeps the process from dying. */
void gbd_process_kill(gbd_process *process, const char *how);

/* Kills it, and no event follows. Accepts NULL. */
void gbd_process_dismiss(gbd_process *process);

/* False once it is dying, when orders go nowhere. */
bool gbd_process_listens(const gbd_process *process);

int gbd_process_id(const gbd_process *process);

/* Whether the latest to say hello was of another version, as after an upgrade. */
bool gbd_processes_are_foreign(void);

/* How many have yet to exit. */
size_t gbd_processes_alive(void);
