/* Kernels and graphs that come with a request and have no id in the catalog. The latest are kept by
 * content, so that sending one again costs a lookup. */
#pragma once

#include "daemon/catalog/catalog.h"

/* The version lasts until the next call, unless it is retained. */
gb_status gbd_passing_resolve(gb_bytes packed, const gbd_client *client, gbd_kernel **kernel,
                              gb_error *err);
