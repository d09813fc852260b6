/* Reads kernels from where they are kept. Reading blocks, and may run on any thread. */
#pragma once

#include "daemon/catalog/catalog.h"

/* Versions that are not enrolled yet. A file that cannot be read is logged, counted and left out,
 * so that one bad file does not keep the other kernels from serving. */
typedef struct gbd_reading {
    gb_vec kernels; /* gbd_kernel * */
    size_t failures;
} gbd_reading;

void gbd_read_built_in(gbd_reading *reading);
void gbd_read_folders(const gb_names *folders, gbd_reading *reading);
void gbd_read_stored(gbd_reading *reading);

gbd_kernel **gbd_reading_kernels(const gbd_reading *reading, size_t *count);
void gbd_reading_free(gbd_reading *reading);

/* Puts them in the catalog as they are; each is compiled when it is first used. Frees the reading.
 */
void gbd_reading_install(gbd_reading *reading, gbd_origin origin);
