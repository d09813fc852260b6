#include "daemon/service/health.h"

#include "daemon/sched/device.h"

enum {
    HOPELESS_OPENINGS = 5
};

static bool withdrawn;

/* The device that the daemon's own criteria choose, with those that are `resting` ranked last. */
static bool has_device(bool (*is_resting)(const gbd_breaker *breaker))
{
    gbd_candidate candidates[GBD_MAX_DEVICES];
    for (unsigned i = 0; i < gbd_device_count(); i++) {
        const gbd_device *device = gbd_device_at(i);
        candidates[i] =
            (gbd_candidate){device->id, &device->facts, true, is_resting(&device->breaker)};
    }
    gbd_choice choice = gbd_place(&(gbd_placement_query){
        candidates, gbd_device_count(), &gbd_settings->placement, &(gbd_history){0}, false});
    return choice.device >= 0 && !candidates[choice.device].resting;
}

/* Only until a probe is due, or a balancer would never send the job that could be one. */
static bool is_down(const gbd_breaker *breaker)
{
    return gbd_breaker_is_open(breaker, gb_now());
}

static bool is_hopeless(const gbd_breaker *breaker)
{
    return breaker->openings >= HOPELESS_OPENINGS;
}

static bool is_never(const gbd_breaker *breaker)
{
    (void)breaker;
    return false;
}

bool gbd_is_live(void)
{
    /* A device that has not been found yet may still come. */
    return !gbd_processes_are_foreign() && (has_device(is_hopeless) || !has_device(is_never));
}

bool gbd_is_ready(void)
{
    return !withdrawn && !gbd_processes_are_foreign() && has_device(is_down);
}

void gbd_health_withdraw(void)
{
    withdrawn = true;
}
