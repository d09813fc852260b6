/* Whether the daemon is of any use. */
#pragma once

#include <stdbool.h>

/* False when a restart is the likely cure: its worker program is of another version, or every
 * device has stayed down through several probes. */
bool gbd_is_live(void);

/* Whether a job with no criteria of its own would go to a device that is not down. */
bool gbd_is_ready(void);

/* It is never ready again. */
void gbd_health_withdraw(void);
