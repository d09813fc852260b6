/* The files that the configuration publishes as buffers. */
#pragma once

#include "base/vec.h"
#include "descriptor/criteria.h"

/* Their content, in memory. All zeros is empty. */
typedef struct gbd_publications {
    gb_vec files;
} gbd_publications;

/* Blocks, and may run on any thread. Free them even if this fails. */
gb_status gbd_publications_read(const gb_names *paths, gbd_publications *publications,
                                gb_error *err);

/* Publishes each, in place of any earlier buffer with its name. */
void gbd_publications_install(gbd_publications *publications);
void gbd_publications_free(gbd_publications *publications);
