#include "daemon/notify.h"

#include "daemon/loop/loop.h"

#ifdef GB_HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#else
#define sd_notify(unset, state) ((void)(state))
#define sd_watchdog_enabled(unset, us) (*(us) = 0)
#endif

static void feed_watchdog(gbd_timer *timer)
{
    uint64_t us;
    if (sd_watchdog_enabled(0, &us) <= 0)
        return;
    sd_notify(0, "WATCHDOG=1");
    gbd_timer_set(timer, gb_now() + us * GB_US / 3, feed_watchdog);
}

void gbd_notify_ready(void)
{
    static gbd_timer watchdog;
    sd_notify(0, "READY=1");
    feed_watchdog(&watchdog);
}

void gbd_notify_reloading(void)
{
    sd_notify(0, "RELOADING=1");
}

void gbd_notify_stopping(void)
{
    sd_notify(0, "STOPPING=1");
}
