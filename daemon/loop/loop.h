/* The daemon's one event loop. All of the daemon's state belongs to its thread.
 *
 * Tasks and timers are embedded in their owners, start as all zeros, and cannot fail. Cancel one
 * before freeing it. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "base/list.h"

gb_status gbd_loop_open(gb_error *err);
uv_loop_t *gbd_loop(void);
void gbd_loop_run(void);
void gbd_loop_stop(void);

/* Counts from 1. A turn ends when the loop is about to sleep. */
uint64_t gbd_loop_turn(void);

/* The time, as it was when this turn first asked: one look at the clock for a burst of jobs. */
uint64_t gbd_turn_time(void);

typedef struct gbd_task gbd_task;
typedef void gbd_task_fn(gbd_task *task);

struct gbd_task {
    gb_list link;
    gbd_task_fn *run;
};

/* Runs the task once, just before the loop next sleeps, however often it is deferred until then.
 * That is how the events of one turn come to share a dispatch or a write. */
void gbd_defer(gbd_task *task, gbd_task_fn *run);
void gbd_undefer(gbd_task *task);

/* The same from any thread. A task is either deferred or posted, never both. */
void gbd_post(gbd_task *task, gbd_task_fn *run);
bool gbd_unpost(gbd_task *task); /* whether it was posted */

typedef struct gbd_timer gbd_timer;
typedef void gbd_timer_fn(gbd_timer *timer);

struct gbd_timer {
    uint64_t at;
    gbd_timer_fn *fire; /* NULL while it is not set */
    gbd_timer *child, *next, *previous;
};

/* Fires once, within about a millisecond after `at`. GB_NEVER stops it. */
void gbd_timer_set(gbd_timer *timer, uint64_t at, gbd_timer_fn *fire);
void gbd_timer_stop(gbd_timer *timer);

/* For the loop: when the next timer is due, and firing those that are. */
uint64_t gbd_timers_next(void);
void gbd_timers_fire(uint64_t now);

typedef struct gbd_chore gbd_chore;
typedef void gbd_chore_fn(gbd_chore *chore);

struct gbd_chore {
    uv_work_t request;
    gbd_chore_fn *work, *done;
};

/* Pass as the size of a chore that may block. */
#define GBD_SLOW UINT64_MAX

/* Calls `work` on another thread and then `done` on the loop. Work on a small number of bytes is
 * not worth the trip, and then both have run by the time this returns. */
void gbd_chore_start(gbd_chore *chore, uint64_t size, gbd_chore_fn *work, gbd_chore_fn *done);
