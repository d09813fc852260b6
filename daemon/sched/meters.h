/* What has become of one kernel's jobs, for the metrics. */
#pragma once

#include "daemon/policy/placement.h"

enum {
    GBD_BUCKETS = 12,
    GBD_STATUSES = GB_UNAUTHENTICATED + 1,
};

/* Bucket i holds the values up to unit << (shift * i) that no earlier one does. The last is for all
 * that are larger. */
typedef struct gbd_scale {
    uint64_t unit;
    unsigned shift;
} gbd_scale;

static const gbd_scale GBD_TIME_SCALE = {16 * GB_US, 2};
static const gbd_scale GBD_COUNT_SCALE = {1, 1};

typedef struct gbd_histogram {
    uint64_t buckets[GBD_BUCKETS + 1];
    uint64_t sum;
} gbd_histogram;

static inline void gbd_observe(gbd_histogram *histogram, gbd_scale scale, uint64_t value)
{
    uint64_t units = value ? (value - 1) / scale.unit : 0;
    unsigned bits = units ? 64 - (unsigned)__builtin_clzll(units) : 0;
    histogram->buckets[GB_MIN(gb_divide_up(bits, scale.shift), GBD_BUCKETS)]++;
    histogram->sum += value;
}

typedef struct gbd_meters {
    uint64_t ended[GBD_MAX_DEVICES + 1][GBD_STATUSES]; /* the last row: it reached no device */
    gbd_histogram queue, latency, batch;
} gbd_meters;

/* Of all kernels and graphs that came with a request, whose ids have no limit. */
extern gbd_meters gbd_passing_meters;

/* Jobs that were not admitted. */
extern uint64_t gbd_refusals[GBD_STATUSES];
