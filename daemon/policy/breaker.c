#include "daemon/policy/breaker.h"

enum {
    MOST_DOUBLINGS = 6,
    QUIET_PAUSES = 30, /* a quiet spell, in first pauses */
};

static void pause_from(gbd_breaker *breaker, const gbd_breaker_policy *policy, uint64_t now)
{
    uint64_t factor = gb_bit(GB_MIN(breaker->openings - 1, MOST_DOUBLINGS));
    breaker->open_until = gb_add_saturating(now, gb_multiply_saturating(policy->pause, factor));
}

static bool count_failure(gbd_breaker *breaker, const gbd_breaker_policy *policy,
                          uint64_t threshold, uint64_t now)
{
    breaker->last_failure = now;
    if (++breaker->failures < threshold)
        return false;
    breaker->failures = 0;
    breaker->openings++;
    pause_from(breaker, policy, now);
    return true;
}

bool gbd_device_breaker_fail(gbd_breaker *breaker, const gbd_breaker_policy *policy, uint64_t now)
{
    return count_failure(breaker, policy, breaker->openings ? 1 : policy->threshold, now);
}

void gbd_device_breaker_probe(gbd_breaker *breaker, const gbd_breaker_policy *policy, uint64_t now)
{
    if (breaker->openings && !gbd_breaker_is_open(breaker, now))
        pause_from(breaker, policy, now);
}

bool gbd_kernel_breaker_fail(gbd_breaker *breaker, const gbd_breaker_policy *policy, uint64_t now)
{
    uint64_t quiet_since = GB_MAX(breaker->last_failure, breaker->open_until);
    if (now > gb_add_saturating(quiet_since, gb_multiply_saturating(policy->pause, QUIET_PAUSES)))
        *breaker = (gbd_breaker){0};
    return count_failure(breaker, policy, policy->threshold, now);
}
