/* How much device time someone has had lately, for serving the least served first.
 *
 * Use fades with a half-life. A share is kept as the time at which it will have faded to one
 * nanosecond, so shares compare as they are, and one that is idle needs no upkeep. */
#pragma once

#include "base/base.h"

typedef struct gbd_share {
    double fades_at;
} gbd_share;

void gbd_share_charge(gbd_share *share, uint64_t ns, uint64_t now);

/* A claim on a free slot. */
typedef struct gbd_claim {
    int32_t priority;
    gbd_share principal, kernel, client;
} gbd_claim;

bool gbd_claim_beats(const gbd_claim *a, const gbd_claim *b);
