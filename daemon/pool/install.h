/* Where the worker program, its backends and their cache are. */
#pragma once

#include "base/error.h"

/* Looks beside the daemon's own program, as in a build folder, and then where it is installed
 * relative to it. Makes the cache folder, and empties it if it has outgrown its limit. */
gb_status gbd_install_locate(const char *cache_dir, uint64_t cache_limit, gb_error *err);

const char *gbd_install_worker(void);
const char *gbd_install_cache(void);

/* The module of a backend such as "cuda". A name with a slash is a path already. Free it. */
char *gbd_install_module(const char *backend);
