/* A worker process that serves one device, and what it has been told so far. */
#pragma once

#include "base/map.h"
#include "daemon/memory/block.h"
#include "daemon/pool/process.h"

typedef struct gbd_worker gbd_worker;

/* The end of a dispatch. */
typedef struct gbd_done {
    gb_report_done report;
    gb_bytes message, log;
} gbd_done;

/* A handler that returns false did not expect the ticket. After `ended`, the worker is closed. */
typedef struct gbd_worker_events {
    void (*ready)(gbd_worker *worker);
    bool (*started)(gbd_worker *worker, uint64_t ticket);
    bool (*done)(gbd_worker *worker, const gbd_done *done);
    void (*ended)(gbd_worker *worker, const gbd_ending *ending);
} gbd_worker_events;

struct gbd_worker {
    gbd_process *process; /* NULL when closed */
    const gbd_worker_events *events;
    bool ready;
    bool unloading;   /* it was told to forget a kernel, which runs that kernel's code */
    gb_error refusal; /* why it could not open its device */
    gb_map blocks;    /* that it has mapped, by id */
    gb_map kernels;   /* that it knows, by id */
    gb_list link;
};

/* A kernel version, as a worker needs it. */
typedef struct gbd_definition {
    uint64_t id;
    gb_target target;
    gb_bytes packed;
} gbd_definition;

/* A dispatch's list of steps, in the form that backends/control.h gives. */
typedef struct gbd_steps {
    gb_vec temporaries, steps, operands;
} gbd_steps;

gb_status gbd_worker_open(gbd_worker *worker, const char *module, const gb_device_facts *device,
                          unsigned slots, const char *label, const gbd_worker_events *events,
                          gb_error *err);

/* Kills the process, and no event follows. Accepts a closed worker. */
void gbd_worker_close(gbd_worker *worker);

/* Sends the block unless the worker has it. Accepts NULL. */
void gbd_worker_share(gbd_worker *worker, const gbd_block *block);

/* Sends a dispatch, after those of its `order.kernel_count` kernels that the worker lacks. Returns
 * true if the worker may have to load or unload first, and will then report when it starts on the
 * steps. */
bool gbd_worker_dispatch(gbd_worker *worker, const gbd_definition *kernels, gb_order_dispatch order,
                         const gbd_steps *steps);

/* Records that the worker has loaded the kernel. */
void gbd_worker_loaded(gbd_worker *worker, uint64_t kernel);

/* Frees a resident array's device memory. */
void gbd_worker_evict(gbd_worker *worker, uint64_t resident);

/* For every worker that has it. No dispatch may be using it. */
void gbd_workers_forget_kernel(uint64_t kernel);
void gbd_workers_forget_block(const gbd_block *block);
