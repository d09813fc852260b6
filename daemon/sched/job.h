/* One call of a kernel, from admission to its end.
 *
 * Its owner and a dispatch each hold a reference. A job that is cancelled while it runs ends at
 * once, but its memory stays charged and in place until the worker lets go. */
#pragma once

#include "daemon/sched/buffer.h"
#include "graph/bind.h"

typedef enum gbd_job_kind {
    GBD_JOB_RUN,
    GBD_JOB_DRY_RUN,
    /* These have no arguments, and are for one device. */
    GBD_JOB_BUILD,
    GBD_JOB_WARM,
    GBD_JOB_FETCH, /* copies its one buffer from the device to the host */
} gbd_job_kind;

typedef struct gbd_array {
    gbd_span input, output; /* of an array that travels by value */
    gbd_buffer *lender;     /* that the input lies in, if it came in chunks */
    gbd_access access;      /* or its buffer, */
    uint64_t offset;        /* and where in that it starts */
    bool as_is;             /* an output that keeps its buffer's content */
    bool keep;              /* the output is to become a buffer, */
    uint64_t kept;          /* and this is then its handle */
} gbd_array;

/* What only a graph's job has. */
typedef struct gbd_graph_job {
    gb_arena arena;
    gb_graph_call call;
    gb_graph_run run;      /* of this job alone */
    uint64_t times_offset; /* in its dispatch's part of the work block */
    gb_timing *times;      /* one for each node, once it has succeeded */
} gbd_graph_job;

typedef struct gbd_job gbd_job;

struct gbd_job {
    unsigned references;
    gbd_job_kind kind;
    gbd_kernel *kernel;
    gbd_client *client;
    const gb_criteria *criteria; /* the request's; it lasts until the job ends */
    int32_t priority;
    void (*ended)(gbd_job *job); /* called exactly once after gbd_submit, perhaps from within it */
    void *owner;

    gb_binding binding;
    gbd_graph_job *graph;                                        /* or NULL */
    gbd_array *arrays;                                           /* one for each parameter */
    uint64_t elements, input_bytes, output_bytes, working_bytes; /* bytes are of arrays by value */
    uint64_t lent_bytes; /* of the inputs, those that came in a buffer, which is charged for them */
    gbd_usage charged;

    gbd_hold hold; /* on its buffers, from admission until a worker has let go of it */
    gbd_host_wait host_wait;
    bool uses_buffers;
    bool runs_once; /* it writes a buffer that it also reads */
    bool was_dispatched;

    /* The scheduler's. It is in at most one of a station's waiting list, a flow, a
     * dispatch, or its backoff. */
    gb_list link;
    struct gbd_device *device; /* the latest that it was placed on */
    struct gbd_flow *flow;
    struct gbd_dispatch *dispatch;
    gbd_timer backoff;
    gbd_estimate estimate;
    bool in_backlog;
    gbd_history history;
    bool solo;    /* it gets a dispatch of its own */
    bool suspect; /* and a worker of its own */
    uint64_t admitted_at;
    gbd_job *fused_next; /* in its launch */

    /* The outcome. */
    bool has_ended;
    gb_status code;
    bool retryable, fallback;
    char *message; /* NULL on success, or if there was no memory for it */
    char *log;
    unsigned attempts, batch_size;
    uint64_t queue_ns, transfer_ns, execute_ns;
};

/* With room for the kernel's binding and arrays, and one reference. NULL when out of memory. */
gbd_job *gbd_job_new(gbd_job_kind kind, gbd_kernel *kernel, gbd_client *client);
void gbd_job_release(gbd_job *job); /* accepts NULL */

/* Charges the job to its client and its kernel's mailbox, if it fits. */
gb_status gbd_job_charge(gbd_job *job, gb_error *err);

/* Records the outcome, success if `err` is NULL, and tells the owner, who may free the job. It must
 * be in no list but a dispatch's. */
void gbd_job_end(gbd_job *job, const gb_error *err);

/* For a job that has ended and is in no dispatch: frees its device and buffers for others. */
void gbd_job_let_go(gbd_job *job);

/* Keeps a copy of a log for the reply. */
void gbd_job_set_log(gbd_job *job, gb_bytes log);

static inline uint64_t gbd_job_bytes(const gbd_job *job)
{
    return job->input_bytes + job->output_bytes + job->working_bytes;
}

static inline uint64_t gbd_job_slices(const gbd_job *job)
{
    return gb_binding_slices(&job->kernel->descriptor, &job->binding);
}
