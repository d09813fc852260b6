/* The daemon's life: start, reload on SIGHUP, drain on SIGTERM. */
#pragma once

#include "daemon/config.h"

/* Reads the configuration and the kernel folders that it names, and starts nothing. */
gb_status gbd_daemon_check(const gbd_config_source *source, gb_error *err);

/* Serves until it is told to stop. */
gb_status gbd_daemon_run(const gbd_config_source *source, gb_error *err);
