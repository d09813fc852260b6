/* The OpenCL job of the lane's benchmarks, y = 2x + 1, with no daemon: the baselines. */
#pragma once

#include "tests/bench/measure.h"

enum {
    SMALL = 256, /* floats, in 1 KiB */
    LARGE = 16 * 1024 * 1024,
    IN_FLIGHT = 64,
};

extern const char AFFINE_SOURCE[];

typedef struct arrays {
    float *x, *y;
    size_t count;
} arrays;

/* Fills x, in new memory if it is NULL. */
void arrays_prepare(arrays *a);

/* Dies unless y is right, and spoils it for the next run. */
void arrays_check(const arrays *a);

/* On the first OpenCL device of this process. Each takes an `arrays`. */
void affine_copying(void *job);
void affine_in_place(void *job);
/* The job `length` times over on SMALL floats, with one wait. */
void affine_chain(const float *x, float *y, unsigned length);

/* Starts a daemon that has the job as "affine", and runs only on PoCL. */
void affine_start_daemon(void);

/* The bare relay: client, epoll process, worker, over Unix sockets, with no parsing. The worker
 * runs all that has arrived as one launch. Start it before this process uses OpenCL. */
void relay_start(void);
void relay_one(void *job);
void relay_many(size_t count); /* with IN_FLIGHT at a time */

/* The median microseconds of the job through PoCL-Remote, for an `arrays` of that size. */
bool peer_is_installed(void);
double peer_us(void *job);
