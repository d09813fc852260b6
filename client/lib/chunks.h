/* Moves ranges of a buffer in chunks, several in flight, so that the copies at both ends overlap.
 */
#pragma once

#include "client/lib/client.h"

enum {
    GB_CHUNKS_IN_FLIGHT = 8
};

/* Set the first two over zeros. It remembers its first error. */
typedef struct gb_chunks {
    gb_client *client;
    uint64_t handle;

    gb_call *window[GB_CHUNKS_IN_FLIGHT];
    size_t sent;
    gb_error error;
} gb_chunks;

/* With no size, it still takes its turn at the buffer. */
void gb_chunks_write(gb_chunks *chunks, uint64_t offset, const void *data, uint64_t size);
gb_status gb_chunks_finish(gb_chunks *chunks, gb_error *err);

/* One whole range. */
gb_status gb_handle_write(gb_client *client, uint64_t handle, uint64_t offset, const void *data,
                          uint64_t size, gb_error *err);
gb_status gb_handle_read(gb_client *client, uint64_t handle, uint64_t offset, void *data,
                         uint64_t size, gb_error *err);
