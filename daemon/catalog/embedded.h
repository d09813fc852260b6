#pragma once

#include "descriptor/descriptor.h"

/* The files of backends/kernels, which scripts/embed.py writes into the daemon. A NULL name ends
 * the list. */
extern const gb_source_file gbd_embedded_files[];
