/* A circuit breaker: enough failures open it for a pause, and each reopening doubles the pause. */
#pragma once

#include "base/base.h"

typedef struct gbd_breaker_policy {
    uint64_t threshold;
    uint64_t pause; /* the first; it grows to 64 times this */
} gbd_breaker_policy;

/* All zeros is closed. */
typedef struct gbd_breaker {
    uint64_t failures; /* since it last opened or was reset */
    unsigned openings;
    uint64_t open_until, last_failure;
} gbd_breaker;

static inline bool gbd_breaker_is_open(const gbd_breaker *breaker, uint64_t now)
{
    return now < breaker->open_until;
}

/* For a device. It opens on failures in a row. After the pause it lets one probe through, whose
 * failure opens it again, and any success closes it. `fail` says whether it has just opened. */
bool gbd_device_breaker_fail(gbd_breaker *breaker, const gbd_breaker_policy *policy, uint64_t now);
void gbd_device_breaker_probe(gbd_breaker *breaker, const gbd_breaker_policy *policy, uint64_t now);

/* For a kernel and a principal. Successes do not count, or a good job between the bad ones would
 * keep it closed; only a quiet spell forgives. */
bool gbd_kernel_breaker_fail(gbd_breaker *breaker, const gbd_breaker_policy *policy, uint64_t now);
