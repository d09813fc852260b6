#include "client/lib/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "client/lib/chunks.h"

gb_layout gb_layout_from_wire(Pb__Type type, const uint64_t *shape, size_t rank)
{
    gb_layout layout = {(gb_type)type, GB_MIN(rank, GB_MAX_RANK)};
    for (size_t i = 0; i < layout.rank; i++)
        layout.shape[i] = shape[i];
    return layout;
}

gb_status gb_handle_create(gb_client *client, uint64_t size, int memory, uint64_t *handle,
                           gb_error *err)
{
    Pb__CreateBufferRequest create = PB__CREATE_BUFFER_REQUEST__INIT;
    create.size_bytes = size;
    create.shared = memory >= 0;
    create.uninit = memory == GB_UNINIT;
    gb_call *call = gb_call_new(client);
    if (!call)
        return gb_out_of_memory(err);
    call->fd = create.shared ? memory : -1;
    gb_status status =
        gb_call_start(call, &GB_REQUEST(CREATE_BUFFER, create_buffer, &create), false, err);
    if (status == GB_OK && (status = gb_call_complete(call, err)) == GB_OK)
        *handle = call->reply->create_buffer->handle;
    gb_call_free(call);
    return status;
}

gb_status gb_handle_name(gb_client *client, uint64_t handle, const char *name, bool publish,
                         const gb_layout *layout, gb_error *err)
{
    Pb__NameBufferRequest request = PB__NAME_BUFFER_REQUEST__INIT;
    request.handle = handle;
    request.name = gb_unconst(name);
    request.publish = publish;
    if (layout && layout->rank > GB_MAX_RANK)
        return gb_fail(err, GB_INVALID_ARGUMENT, "a layout has at most %d dimensions", GB_MAX_RANK);
    if (layout) {
        request.type = (Pb__Type)layout->type;
        request.n_shape = layout->rank;
        request.shape = gb_unconst(layout->shape);
    }
    return gb_command(client, &GB_REQUEST(NAME_BUFFER, name_buffer, &request), err);
}

void gb_handle_release(gb_client *client, uint64_t handle)
{
    Pb__ReleaseBufferRequest release = PB__RELEASE_BUFFER_REQUEST__INIT;
    release.handle = handle;
    if (handle)
        gb_notify(client, &GB_REQUEST(RELEASE_BUFFER, release_buffer, &release));
}

void gb_buffer_free(gb_buffer *buffer)
{
    if (!buffer)
        return;
    gb_handle_release(buffer->client, buffer->handle);
    if (buffer->data)
        munmap(buffer->data, buffer->size);
    free(buffer);
}

static gb_status create_resident(gb_buffer *buffer, const char *name, gb_error *err)
{
    (void)name;
    return gb_handle_create(buffer->client, buffer->size, GB_ZEROS, &buffer->handle, err);
}

static gb_status create_shared(gb_buffer *buffer, const char *name, gb_error *err)
{
    if (!buffer->size)
        return create_resident(buffer, name, err);
    int memory = gb_memfd_new(buffer->size);
    void *data = memory >= 0
                     ? mmap(NULL, buffer->size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)
                     : MAP_FAILED;
    buffer->data = data == MAP_FAILED ? NULL : data;
    buffer->mirrored = !gb_client_shares_memory(buffer->client);
    gb_status status =
        buffer->data ? gb_handle_create(buffer->client, buffer->size,
                                        buffer->mirrored ? GB_ZEROS : memory, &buffer->handle, err)
                     : gb_out_of_memory(err);
    if (memory >= 0)
        close(memory);
    return status;
}

static gb_status open_named(gb_buffer *buffer, const char *name, gb_error *err)
{
    Pb__OpenBufferRequest open = PB__OPEN_BUFFER_REQUEST__INIT;
    gb_arena arena = {0};
    Pb__Reply *reply;
    open.name = gb_unconst(name);
    gb_status status = gb_exchange(buffer->client, &GB_REQUEST(OPEN_BUFFER, open_buffer, &open),
                                   &arena, &reply, err);
    const Pb__BufferInfo *info = status == GB_OK ? reply->open_buffer->buffer : NULL;
    if (info) {
        buffer->handle = reply->open_buffer->handle;
        buffer->size = info->size_bytes;
        buffer->layout = gb_layout_from_wire(info->type, info->shape, info->n_shape);
    }
    gb_arena_free(&arena);
    return status;
}

static gb_status make(gb_client *client, uint64_t size, const char *name,
                      gb_status (*attach)(gb_buffer *, const char *, gb_error *), gb_buffer **out,
                      gb_error *err)
{
    gb_buffer *buffer = *out = calloc(1, sizeof *buffer);
    if (!buffer)
        return gb_out_of_memory(err);
    buffer->client = client;
    buffer->size = size;
    gb_status status = attach(buffer, name, err);
    if (status != GB_OK) {
        gb_buffer_free(buffer);
        *out = NULL;
    }
    return status;
}

gb_status gb_buffer_new(gb_client *client, uint64_t size, gb_buffer **buffer, gb_error *err)
{
    return make(client, size, NULL, create_resident, buffer, err);
}

gb_status gb_buffer_new_shared(gb_client *client, uint64_t size, gb_buffer **buffer, gb_error *err)
{
    return make(client, size, NULL, create_shared, buffer, err);
}

gb_status gb_buffer_open(gb_client *client, const char *name, gb_buffer **buffer, gb_error *err)
{
    return make(client, 0, name, open_named, buffer, err);
}

void *gb_buffer_data(gb_buffer *buffer)
{
    return buffer->data;
}

uint64_t gb_buffer_size(const gb_buffer *buffer)
{
    return buffer->size;
}

gb_layout gb_buffer_layout(const gb_buffer *buffer)
{
    return buffer->layout;
}

gb_status gb_buffer_push_mirror(gb_buffer *buffer, uint64_t offset, uint64_t size, gb_error *err)
{
    if (!buffer->mirrored || buffer->writers || buffer->in_doubt)
        return GB_OK;
    return gb_handle_write(buffer->client, buffer->handle, offset, (char *)buffer->data + offset,
                           size, err);
}

/* Here too, or the first chunks of a range that does not fit would be written. */
static gb_status check_range(const gb_buffer *buffer, uint64_t offset, uint64_t size, gb_error *err)
{
    if (!gb_range_fits(offset, size, buffer->size))
        return gb_fail(err, GB_OUT_OF_RANGE,
                       "%" PRIu64 " bytes from offset %" PRIu64 " do not fit a buffer of %" PRIu64,
                       size, offset, buffer->size);
    return GB_OK;
}

gb_status gb_buffer_write(gb_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                          gb_error *err)
{
    GB_TRY(check_range(buffer, offset, size, err));
    GB_TRY(gb_handle_write(buffer->client, buffer->handle, offset, data, size, err));
    if (buffer->mirrored && size) {
        memmove((char *)buffer->data + offset, data, size);
        buffer->in_doubt = buffer->in_doubt && gb_handle_read(buffer->client, buffer->handle, 0,
                                                              NULL, 0, NULL) != GB_OK;
    }
    return GB_OK;
}

gb_status gb_buffer_read(gb_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                         gb_error *err)
{
    GB_TRY(check_range(buffer, offset, size, err));
    GB_TRY(gb_buffer_push_mirror(buffer, offset, size, err));
    return gb_handle_read(buffer->client, buffer->handle, offset, data, size, err);
}

gb_status gb_buffer_wait(gb_buffer *buffer, gb_error *err)
{
    return gb_handle_write(buffer->client, buffer->handle, 0, NULL, 0, err);
}

gb_status gb_buffer_name(gb_buffer *buffer, const char *name, const gb_layout *layout,
                         gb_error *err)
{
    GB_TRY(gb_buffer_push_mirror(buffer, 0, buffer->size, err));
    return gb_handle_name(buffer->client, buffer->handle, name, false, layout, err);
}

gb_status gb_buffer_publish(gb_buffer *buffer, const char *name, const gb_layout *layout,
                            gb_error *err)
{
    if (buffer->data)
        return gb_fail(err, GB_FAILED_PRECONDITION,
                       "a shared buffer can change, and so cannot be published");
    return gb_handle_name(buffer->client, buffer->handle, name, true, layout, err);
}

gb_status gb_remove_buffer(gb_client *client, const char *name, gb_error *err)
{
    Pb__RemoveBufferRequest remove = PB__REMOVE_BUFFER_REQUEST__INIT;
    remove.name = gb_unconst(name);
    return gb_command(client, &GB_REQUEST(REMOVE_BUFFER, remove_buffer, &remove), err);
}
