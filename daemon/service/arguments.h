/* A job's arguments: data that came with the request, and buffers that it refers to. */
#pragma once

#include "daemon/sched/job.h"
#include "daemon/service/buffers.h"

/* Where an argument's elements are. */
typedef struct gbd_supply {
    const void *data;
    gbd_ref ref;
    bool fleeting; /* `data` lasts only while the job is added */
    bool by_value, keep, as_is;
    gbd_buffer *buffer; /* found from `ref` */
} gbd_supply;

enum {
    GBD_MOST_ARGUMENTS = 256
};

/* With room for those that come from the kernel's defaults. */
typedef struct gbd_arguments {
    size_t count;
    gb_given given[GBD_MOST_ARGUMENTS + GB_MAX_PARAMS];
    gbd_supply supplies[GBD_MOST_ARGUMENTS + GB_MAX_PARAMS];
    uint64_t lengths[GBD_MOST_ARGUMENTS + GB_MAX_PARAMS]; /* the shapes of buffers that have none */
} gbd_arguments;

/* Validates them, and gives the job its binding and its buffers. Sets `supplies[i]` for parameter
 * i, or to NULL. */
gb_status gbd_arguments_bind(gbd_arguments *arguments, gbd_job *job, const gbd_supply **supplies,
                             gb_error *err);

/* Makes buffers of the outputs that are to stay in the daemon. */
gb_status gbd_keep_outputs(gbd_job *job, gb_error *err);
