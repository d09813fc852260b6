/* Which device runs a job. */
#pragma once

#include "backends/backend.h"
#include "daemon/policy/retry.h"

enum {
    GBD_MAX_DEVICES = 32
};

/* One device, as it stands for one job. */
typedef struct gbd_candidate {
    const char *id;
    const gb_device_facts *facts;
    bool implemented; /* the kernel has code for it */
    bool resting;     /* its breaker is open */
    bool holds_data;
    uint64_t finish_ns;      /* how soon it should be done with the job */
    bool emulates;           /* it would run CUDA C on the host */
    const char *unsupported; /* why it cannot run the code that the kernel has for it, or NULL */
} gbd_candidate;

typedef struct gbd_placement_query {
    const gbd_candidate *candidates; /* in the order of the devices' indices */
    unsigned count;
    const gb_criteria *criteria;
    const gbd_history *history;
    bool last_attempt;
} gbd_placement_query;

typedef struct gbd_choice {
    int device; /* -1 if none is eligible */
    bool fallback;
    uint64_t equals; /* the set of those, itself included, that only `finish_ns` tells apart */
} gbd_choice;

gbd_choice gbd_place(const gbd_placement_query *query);

typedef struct gbd_reason {
    bool eligible;
    char text[256];
} gbd_reason;

/* Why a device was chosen, passed over or ruled out. */
gbd_reason gbd_place_explain(const gbd_placement_query *query, gbd_choice choice, unsigned device);

/* Whether the hard filters leave the device: all but the preferences. */
bool gbd_place_permits(const gb_criteria *criteria, const gbd_candidate *candidate);
