/* A request to run jobs, as plain structs: validated, charged, copied in, submitted, gathered.
 * Every door ends up here. */
#pragma once

#include "daemon/catalog/catalog.h"
#include "daemon/service/arguments.h"

/* A job, or why there is none. */
typedef struct gbd_run_item {
    gbd_job *job;
    gb_status code;
    bool retryable;
    const char *message;
    const gbd_reason *reasons; /* of a dry run: one for each of `reason_count` devices */
    unsigned reason_count;
} gbd_run_item;

typedef struct gbd_run gbd_run;

struct gbd_run {
    /* Set by the caller, over zeros. */
    gbd_client *client;
    gb_arena *arena;        /* lasts as long as the run */
    gbd_kernel *definition; /* for the jobs that name no kernel; needed only while adding */
    gb_criteria criteria;
    int32_t priority;
    bool dry;
    bool spill;                         /* outputs that would make the reply large become buffers */
    void (*inputs_taken)(gbd_run *run); /* the callers' data is no longer needed */
    void (*done)(gbd_run *run);         /* every job has ended; called once, from the loop */

    gbd_run_item *items;
    size_t count, pending;
    uint64_t input_bytes, output_bytes; /* that travel in the messages */
    gb_vec copies;
    gbd_chore copying;
    bool submitted;
    const gb_error *abandoned; /* before it was submitted */
    gbd_task finish;
};

/* Call these three in turn: open, add for each of `count` jobs, start. */
gb_status gbd_run_open(gbd_run *run, size_t count, gb_error *err);
void gbd_run_add(gbd_run *run, const char *kernel, gbd_arguments *arguments);
void gbd_run_start(gbd_run *run);

/* Ends the jobs that have not ended. `done` still follows. */
void gbd_run_abandon(gbd_run *run, const gb_error *why);

/* After `done`, or if it never started. Frees the jobs and their outputs. */
void gbd_run_close(gbd_run *run);
