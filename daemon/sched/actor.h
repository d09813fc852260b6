/* A kernel id's actor, and the counted, immutable versions that the id has pointed at. */
#pragma once

#include "base/hash.h"
#include "daemon/loop/loop.h"
#include "daemon/policy/estimate.h"
#include "daemon/policy/placement.h"
#include "daemon/pool/builder.h"
#include "daemon/sched/meters.h"
#include "daemon/sched/tenant.h"
#include "descriptor/precedent.h"
#include "graph/graph.h"

typedef struct gbd_job_counts {
    uint64_t succeeded, failed, retries, fallbacks, faults;
} gbd_job_counts;

/* Of all actors, past and present. */
extern gbd_job_counts gbd_total_counts;

/* Active from its first job until it has been idle for a while; its versions then leave the
 * workers. It lasts as long as any version does. */
typedef struct gbd_actor {
    gb_list versions;
    gbd_usage mailbox; /* its jobs that have not ended */
    gbd_share share;
    gbd_job_counts counts;
    gbd_meters *meters, own_meters;
    bool active;
    unsigned dispatches; /* that run it, by itself or in a graph */
    uint64_t last_used;
    gbd_timer idle;
} gbd_actor;

typedef enum gbd_build_state {
    GBD_COLD,
    GBD_BUILDING,
    GBD_BUILT,
    GBD_BUILD_FAILED,
    GBD_UNSUPPORTED, /* the device lacks something that the source uses; `failure` says what */
} gbd_build_state;

/* One version on one device. */
typedef struct gbd_station {
    struct gbd_kernel *kernel;
    gbd_build_state state;
    gbd_build *build;
    gb_list waiting; /* jobs, for the build */
    struct gbd_build_failure {
        gb_error error;
        uint64_t at;
        char log[];
    } * failure;

    gbd_estimator estimator;
    unsigned running; /* dispatches */
    uint64_t queued_jobs, queued_slices, queued_ns;
} gbd_station;

typedef struct gbd_kernel {
    unsigned references;
    uint64_t id;
    gb_arena arena;
    gb_bytes packed; /* its Kernel message */
    gb_hash hash;
    gb_descriptor descriptor;
    gb_precedent *precedent;

    /* The kernels whose code it runs: itself, or those of a graph's nodes, which it retains. */
    struct gbd_kernel **parts;
    unsigned part_count;
    /* A graph is linked to the versions that were current then. Until that it has only its id. */
    bool is_graph;
    const gb_graph_model *graph;
    uint64_t linked_at; /* the catalog's generation when its parts were last seen to be current */

    gbd_actor *actor;
    gb_list link;            /* among the actor's versions */
    gbd_estimator estimator; /* over all devices, for one that has not run it yet */
    gb_list offences;
    gbd_choice usual_choice; /* for a job that asks for nothing and has no past, */
    uint64_t chosen_in_turn; /* as of this turn of the loop */
    gbd_station stations[GBD_MAX_DEVICES];
} gbd_kernel;

/* Checks a packed Kernel message and makes a version of it, with no actor yet. Any thread. */
gb_status gbd_kernel_new(gb_bytes packed, gbd_kernel **kernel, gb_error *err);

/* Makes a new version of a graph, linked to the kernels that `find` returns, which must be
 * descriptors of versions. */
gb_status gbd_kernel_link(gb_bytes packed, gb_find_kernel_fn *find, gbd_kernel **kernel,
                          gb_error *err);

/* Gives a version the actor of another with the same id, or with NULL a new one. */
gb_status gbd_kernel_enrol(gbd_kernel *kernel, const gbd_kernel *sibling, gb_error *err);

gbd_kernel *gbd_kernel_retain(gbd_kernel *kernel);
void gbd_kernel_release(gbd_kernel *kernel); /* accepts NULL */

/* What runs on such a device, or NULL. A graph has none of its own. */
const gb_implementation *gbd_kernel_implementation(const gbd_kernel *kernel,
                                                   const gb_device_facts *device);
gbd_definition gbd_kernel_definition(const gbd_kernel *kernel, const gb_device_facts *device);

/* Counts a proven fault against the principal. */
void gbd_kernel_convict(gbd_kernel *kernel, const gbd_principal *principal, uint64_t now);

/* Until when the principal may not run the kernel, or one of its parts; in the past if it may. */
uint64_t gbd_kernel_paused_until(const gbd_kernel *kernel, const gbd_principal *principal);

/* For how many principals it is paused. */
unsigned gbd_kernel_pauses(const gbd_kernel *kernel, uint64_t now);

/* Activates the actor, or keeps it active. */
void gbd_actor_touch(gbd_actor *actor, uint64_t now);
