/* How clients refer to buffers. A handle belongs to its connection, and a name to its principal,
 * so nobody can reach another's buffer unless it is published. */
#pragma once

#include "daemon/sched/buffer.h"

typedef struct gbd_ref {
    uint64_t handle;
    const char *name; /* used where there is no handle; NULL if this refers to nothing */
    uint64_t offset;
} gbd_ref;

gb_status gbd_ref_resolve(const gbd_client *client, gbd_ref ref, gbd_buffer **buffer,
                          gb_error *err);

/* Retains the buffer. */
gb_status gbd_handle_open(gbd_client *client, gbd_buffer *buffer, uint64_t *handle, gb_error *err);
gb_status gbd_handle_close(gbd_client *client, uint64_t handle, gb_error *err);
void gbd_handles_close(gbd_client *client);

/* A name, and what the bytes under it are. */
typedef struct gbd_naming {
    const char *name;
    bool publish;
    gb_type type;
    size_t rank;
    const uint64_t *shape;
} gbd_naming;

gb_status gbd_naming_check(const gbd_client *client, const gbd_buffer *buffer,
                           const gbd_naming *naming, gb_error *err);

/* Takes the name from any buffer that has it. To be published, a buffer must be idle and current on
 * the host. */
void gbd_name_give(gbd_buffer *buffer, const gbd_naming *naming);
gb_status gbd_name_remove(const gbd_client *client, const char *name, gb_error *err);

/* Visits the named buffers that a client can see, from NULL until NULL. */
gbd_buffer *gbd_named_next(const gbd_client *client, const gbd_buffer *previous);
