/* What the daemon tells systemd. Without it, these do nothing. */
#pragma once

/* Also feeds the watchdog from the loop from now on, so that a loop that is stuck is restarted. */
void gbd_notify_ready(void);
void gbd_notify_reloading(void);
void gbd_notify_stopping(void);
