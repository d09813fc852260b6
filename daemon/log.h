/* One line an event, on standard error. */
#pragma once

#include "base/base.h"

typedef enum gbd_level {
    GBD_ERROR,
    GBD_WARNING,
    GBD_INFO,
    GBD_DEBUG,
    GBD_LEVELS,
} gbd_level;

const char *gbd_level_name(gbd_level level);
void gbd_log_set_level(gbd_level level);

/* Control characters are replaced, so that a client's text cannot forge a line. */
void gbd_log(gbd_level level, const char *format, ...) GB_PRINTF(2);
