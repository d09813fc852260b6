/* What the three forms of a pipeline share: a ring of batches in flight, settled oldest first. */
#pragma once

#include "client/lib/client.h"
#include "descriptor/descriptor.h"

/* What an automatic batch holds: little enough that every hop can reuse its memory. */
#define GB_BATCH_BYTES (1 * GB_MIB)

typedef struct gb_batch {
    gb_arena arena;
    gb_job *jobs;
    size_t count;
    uint64_t first, each; /* its first item, and how many a job has */
    uint64_t bytes;
    gb_call *call;
    gb_error error; /* why it has no call */
} gb_batch;

struct gb_pipeline {
    gb_client *client;
    gb_arena arena;
    const char *kernel;
    gb_error error; /* of a setting */
    uint64_t batch_size, concurrency;
    const gb_token *token;
    gb_run_options options;
    gb_receiver *receiver;
    void *context;
    gb_names discarded;

    bool described, is_graph;
    gb_descriptor descriptor;

    /* The run under way. */
    gb_batch open; /* being filled */
    gb_batch *ring;
    size_t oldest, in_flight;
    uint64_t next_item, total;
    gb_receiver *collect; /* gets each piece that has succeeded, after the receiver */
    void *collection;
    gb_arena *keeper; /* takes the memory of each batch's results, or NULL */
};

/* Reports a bad setting, and fetches the descriptor. */
gb_status gb_pipeline_begin(gb_pipeline *pipeline, gb_error *err);

/* Whether an argument is for a node of a graph, which only the daemon can check. */
bool gb_pipeline_is_override(const gb_pipeline *pipeline, const char *name);

/* Checks one job against the descriptor, as far as can be done without the daemon's buffers. */
gb_status gb_pipeline_check(const gb_pipeline *pipeline, const gb_arg *args, size_t count,
                            gb_error *err);

/* Adds a job of `items` items to the open batch. The arguments must last as long as the batch. */
gb_status gb_pipeline_add(gb_pipeline *pipeline, const gb_arg *args, size_t count, uint64_t items,
                          gb_error *err);

/* Sends the open batch, once there is room for it. */
gb_status gb_pipeline_send(gb_pipeline *pipeline, gb_error *err);

/* Ends the run: settles what is in flight, or after a failure cancels it. */
gb_status gb_pipeline_end(gb_pipeline *pipeline, gb_status so_far, gb_error *err);
