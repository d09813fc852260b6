#pragma once

#include "daemon/catalog/catalog.h"

/* Describes an id's current version. The message points into the catalog, so it must be encoded in
 * this turn of the loop. */
gb_status gbd_describe(gb_arena *arena, const char *id, Pb__KernelInfo **info, gb_error *err);
