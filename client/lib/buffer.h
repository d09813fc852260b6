#pragma once

#include <stdatomic.h>

#include "client/lib/client.h"
#include "proto/types.h"

struct gb_buffer {
    gb_client *client;
    uint64_t handle, size;
    gb_layout layout;
    void *data; /* of a shared buffer */

    /* Without the lane, a shared buffer is a resident one and `data` is a mirror of it. The mirror
     * is the truth, unless a call that writes the buffer is unfinished or has failed. */
    bool mirrored;
    _Atomic unsigned writers;
    atomic_bool in_doubt;
};

/* Sends a range of a mirror, if the mirror is the truth. */
gb_status gb_buffer_push_mirror(gb_buffer *buffer, uint64_t offset, uint64_t size, gb_error *err);

gb_layout gb_layout_from_wire(Pb__Type type, const uint64_t *shape, size_t rank);

enum {
    GB_ZEROS = -1,
    GB_UNINIT = -2, /* the caller will write all that it uses */
};

/* `memory` is a memfd to share, or one of the above. */
gb_status gb_handle_create(gb_client *client, uint64_t size, int memory, uint64_t *handle,
                           gb_error *err);
gb_status gb_handle_name(gb_client *client, uint64_t handle, const char *name, bool publish,
                         const gb_layout *layout, gb_error *err);
void gb_handle_release(gb_client *client, uint64_t handle); /* accepts 0 */

static inline uint64_t gb_arg_size(const gb_arg *arg)
{
    return gb_multiply_saturating(gb_shape_elements(arg->shape, GB_MIN(arg->rank, GB_MAX_RANK)),
                                  gb_type_size(arg->type));
}
