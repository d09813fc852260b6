/* Copies between pageable host memory and the device, through a ring of pinned chunks.
 *
 * Only a copy from pinned memory is asynchronous. While the device moves one chunk, the host fills
 * or empties the next. A chunk is reused after its event shows that the device is done with it. */
#pragma once

#include "backends/cuda/check.h"
#include "base/vec.h"

enum {
    GB_STAGING_CHUNKS = 4
};

typedef struct gb_staging {
    cudaStream_t stream;
    struct gb_staging_chunk {
        char *pinned;
        size_t used;
        cudaEvent_t passed;
        gb_vec downloads; /* that have yet to be copied out of it */
    } chunks[GB_STAGING_CHUNKS];
    unsigned current;
} gb_staging;

gb_status gb_staging_open(gb_staging *staging, cudaStream_t stream, gb_error *err);
gb_status gb_staging_upload(gb_staging *staging, char *device, const char *host, size_t size,
                            gb_error *err);

/* The host memory is complete only after gb_staging_finish. */
gb_status gb_staging_download(gb_staging *staging, char *host, const char *device, size_t size,
                              gb_error *err);

/* Waits for all that is in the stream, and leaves the ring empty even if that fails. */
gb_status gb_staging_finish(gb_staging *staging, gb_error *err);
