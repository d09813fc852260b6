#include "daemon/service/buffers.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/types.h"

enum {
    /* Above these bits, a handle has a number drawn when the daemon started. */
    SERIAL_BITS = 40
};

static gb_list named = {&named, &named};

static uint64_t epoch(void)
{
    static uint64_t drawn;
    while (!drawn)
        drawn = (uint64_t)arc4random() << SERIAL_BITS;
    return drawn;
}

gbd_buffer *gbd_named_next(const gbd_client *client, const gbd_buffer *previous)
{
    gbd_buffer *buffer =
        gb_list_after(&named, previous ? &previous->named : &named, gbd_buffer, named);
    while (buffer && buffer->kind != GBD_PUBLISHED && buffer->principal != client->principal)
        buffer = gb_list_after(&named, &buffer->named, gbd_buffer, named);
    return buffer;
}

/* A client's own buffer hides a published one. */
static gb_status find_named(const gbd_client *client, const char *name, gbd_buffer **found,
                            gb_error *err)
{
    *found = NULL;
    for (gbd_buffer *buffer = NULL; (buffer = gbd_named_next(client, buffer));)
        if (strcmp(buffer->name, name) == 0 && (!*found || buffer->kind != GBD_PUBLISHED))
            *found = buffer;
    if (*found)
        return GB_OK;
    gb_suggestion suggestion = {.typed = name};
    for (const gbd_buffer *buffer = NULL; (buffer = gbd_named_next(client, buffer));)
        gb_suggestion_offer(&suggestion, buffer->name);
    gb_status status = gb_fail(err, GB_NOT_FOUND, "no buffer '%.80s'", name);
    gb_suggestion_append(&suggestion, err);
    return status;
}

gb_status gbd_ref_resolve(const gbd_client *client, gbd_ref ref, gbd_buffer **buffer, gb_error *err)
{
    if (!ref.handle)
        return find_named(client, ref.name ? ref.name : "", buffer, err);
    if ((*buffer = gb_map_get(&client->handles, ref.handle)))
        return GB_OK;
    if (ref.handle >> SERIAL_BITS != epoch() >> SERIAL_BITS)
        return gb_fail(err, GB_FAILED_PRECONDITION, "the buffer went when the daemon restarted");
    return gb_fail(err, GB_NOT_FOUND, "the buffer was released, or belongs to another connection");
}

gb_status gbd_handle_open(gbd_client *client, gbd_buffer *buffer, uint64_t *handle, gb_error *err)
{
    static uint64_t last_serial;
    if (client->handles.count >= gbd_settings->limits.buffers)
        return gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED,
                                 "this connection is at its limit of %" PRIu64 " handles",
                                 gbd_settings->limits.buffers);
    if (!gb_map_put(&client->handles, epoch() | ++last_serial, buffer))
        return gb_out_of_memory(err);
    *handle = epoch() | last_serial;
    gbd_buffer_retain(buffer);
    return GB_OK;
}

gb_status gbd_handle_close(gbd_client *client, uint64_t handle, gb_error *err)
{
    gbd_buffer *buffer;
    GB_TRY(gbd_ref_resolve(client, (gbd_ref){.handle = handle}, &buffer, err));
    gbd_buffer_release(gb_map_take(&client->handles, handle));
    return GB_OK;
}

void gbd_handles_close(gbd_client *client)
{
    size_t cursor = 0;
    for (gbd_buffer *buffer; (buffer = gb_map_next(&client->handles, &cursor));)
        gbd_buffer_release(buffer);
    gb_map_free(&client->handles);
}

gb_status gbd_naming_check(const gbd_client *client, const gbd_buffer *buffer,
                           const gbd_naming *naming, gb_error *err)
{
    GB_TRY(gb_check_id("buffer name", naming->name, err));
    if (naming->publish)
        GB_TRY(gbd_client_require_admin(client, "publish a buffer", err));
    if (buffer->kind == GBD_PUBLISHED || (naming->publish && buffer->kind == GBD_SHARED))
        return gb_fail(err, GB_FAILED_PRECONDITION, "%s",
                       buffer->kind == GBD_SHARED
                           ? "a shared buffer can change, and so cannot be published"
                           : "a published buffer keeps its name");
    if (naming->rank > GB_MAX_RANK || (naming->type && !gb_type_size(naming->type)))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "a buffer has a known type and at most %d dimensions", GB_MAX_RANK);
    uint64_t size = gb_multiply_saturating(gb_shape_elements(naming->shape, naming->rank),
                                           gb_type_size(naming->type));
    if (naming->type && size != buffer->host.size)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "the buffer has %" PRIu64 " bytes, which is not %s%s", buffer->host.size,
                       gb_type_name(naming->type), gb_shape_show(naming->shape, naming->rank).text);
    return GB_OK;
}

static void unname(gbd_buffer *buffer)
{
    gb_list_remove(&buffer->named);
    gbd_buffer_release(buffer);
}

void gbd_name_give(gbd_buffer *buffer, const gbd_naming *naming)
{
    gbd_buffer_retain(buffer);
    gbd_buffer_hand_over(buffer,
                         naming->publish ? gbd_client_internal()->principal : buffer->principal);
    gb_list_each (other, &named, gbd_buffer, named)
        if (other == buffer ||
            (other->principal == buffer->principal && strcmp(other->name, naming->name) == 0))
            unname(other);
    gb_list_append(&named, &buffer->named);
    if (buffer->host.block)
        buffer->host.block->clean_for = GBD_NO_CLIENT; /* other connections can now write it */
    gb_text_copy(buffer->name, sizeof buffer->name, naming->name);
    buffer->type = naming->type;
    buffer->rank = naming->type ? naming->rank : 0;
    for (size_t i = 0; i < buffer->rank; i++)
        buffer->shape[i] = naming->shape[i];
    if (!naming->publish)
        return;
    buffer->kind = GBD_PUBLISHED;
    /* A kept output can share its block with others, which kernels may still write. */
    if (buffer->host.block && buffer->host.block->references == 1)
        gbd_block_freeze(buffer->host.block);
}

gb_status gbd_name_remove(const gbd_client *client, const char *name, gb_error *err)
{
    gbd_buffer *buffer;
    GB_TRY(find_named(client, name, &buffer, err));
    if (buffer->kind == GBD_PUBLISHED)
        GB_TRY(gbd_client_require_admin(client, "remove a published buffer", err));
    unname(buffer);
    return GB_OK;
}
