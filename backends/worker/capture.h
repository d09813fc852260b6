/* What kernels print. Drivers write it to the process's standard output, so dispatches that may
 * print take turns, and none gets another's text. */
#pragma once

#include "base/vec.h"

void gb_capture_begin(void);

/* Appends what was printed, up to 1 MiB. */
void gb_capture_end(gb_vec *log);
