/* One call of a kernel, from admission to its end.
 *
 * Its owner and a dispatch each hold a reference. A job that is cancelled while it runs ends at
 * once, but its memory stays charged and in place until the worker lets go. */
#pragma once

#include "daemon/sched/actor.h"

typedef enum gbd_job_kind {
    GBD_JOB_RUN,
    GBD_JOB_DRY_RUN,
    /* These have no arguments, and are for one device. */
    GBD_JOB_BUILD,
    GBD_JOB_WARM,
} gbd_job_kind;

typedef struct gbd_array {
    gbd_span input, output;
} gbd_array;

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
    gbd_array *arrays; /* one for each parameter */
    uint64_t elements, input_bytes, output_bytes, working_bytes;
    gbd_usage charged;

    /* The scheduler's. It is in at most one of a station's waiting list, a flow, a dispatch, or
     * its backoff. */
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
