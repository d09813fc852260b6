/* Whether a kernel's next launch is likely to be over sooner than a pool of threads could wake.
 * All zeros knows of no launch, and expects none to be brief. */
#pragma once

#include "base/base.h"

/* A launch's bulk is any measure that grows with its work. */
typedef struct gb_pace {
    uint64_t brief_bulk; /* of the largest launch that is known to be brief */
    uint64_t wary_until; /* after a wrong guess */
} gb_pace;

/* `width` is how many of the pool's threads it could keep busy. */
bool gb_pace_expects_brief(const gb_pace *pace, uint64_t bulk, uint64_t width, uint64_t now);

/* `expected_brief` says that it ran on one thread for that reason. */
void gb_pace_learn(gb_pace *pace, uint64_t bulk, uint64_t ns, bool expected_brief, uint64_t now);
