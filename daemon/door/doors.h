/* Every place that the daemon listens. */
#pragma once

#include "daemon/config.h"

/* Only parses and judges the URLs. */
gb_status gbd_doors_check(const gbd_config *config, gb_error *err);

/* Takes a lock beside each socket, so that a second daemon stops before it has touched anything. */
gb_status gbd_doors_claim(const gbd_config *config, gb_error *err);

gb_status gbd_doors_open(gb_error *err);

/* Stops listening and gives up the locks, so that a successor can start while this one drains. */
void gbd_doors_close(void);
