#include "client/lib/chunks.h"

#include "proto/envelope.h"

/* Each costs several wake-ups. With its header, this is the most that the daemon uses in place. */
#define CHUNK (GB_LARGEST_QUICK_MESSAGE - 4 * GB_KIB)

static void settle(gb_chunks *chunks, gb_call **slot)
{
    if (*slot)
        gb_call_complete(*slot, chunks->error.code == GB_OK ? &chunks->error : NULL);
    gb_call_free(*slot);
    *slot = NULL;
}

static void send_chunk(gb_chunks *chunks, Pb__Request *request, struct iovec read_to)
{
    gb_call **slot = &chunks->window[chunks->sent++ % GB_CHUNKS_IN_FLIGHT];
    settle(chunks, slot);
    if (chunks->error.code != GB_OK)
        return;
    gb_call *call = gb_call_new(chunks->client);
    if (!call) {
        (void)gb_out_of_memory(&chunks->error);
        return;
    }
    call->read_to = read_to;
    if (gb_call_start(call, request, false, &chunks->error) == GB_OK)
        *slot = call;
    else
        gb_call_free(call);
}

static void move(gb_chunks *chunks, uint64_t offset, uint8_t *data, uint64_t size, bool writing)
{
    uint64_t limit = GB_SMALLEST_MESSAGE_LIMIT;
    if (chunks->error.code == GB_OK && size > limit / 2)
        gb_client_message_limit(chunks->client, &limit, &chunks->error);
    for (uint64_t done = 0; chunks->error.code == GB_OK;) {
        uint64_t part = GB_MIN(size - done, GB_MIN(CHUNK, limit / 2));
        uint8_t *at = part ? data + done : NULL;
        Pb__BufferRef ref = PB__BUFFER_REF__INIT;
        Pb__WriteBufferRequest write = PB__WRITE_BUFFER_REQUEST__INIT;
        Pb__ReadBufferRequest read = PB__READ_BUFFER_REQUEST__INIT;
        ref.handle = chunks->handle;
        ref.offset = offset + done;
        write.buffer = read.buffer = &ref;
        write.data = (ProtobufCBinaryData){part, at};
        read.size_bytes = part;
        if (writing)
            send_chunk(chunks, &GB_REQUEST(WRITE_BUFFER, write_buffer, &write), (struct iovec){0});
        else
            send_chunk(chunks, &GB_REQUEST(READ_BUFFER, read_buffer, &read),
                       (struct iovec){at, part});
        if ((done += part) == size)
            break;
    }
}

void gb_chunks_write(gb_chunks *chunks, uint64_t offset, const void *data, uint64_t size)
{
    move(chunks, offset, gb_unconst(data), size, true);
}

gb_status gb_chunks_finish(gb_chunks *chunks, gb_error *err)
{
    for (size_t i = 0; i < GB_CHUNKS_IN_FLIGHT; i++)
        settle(chunks, &chunks->window[(chunks->sent + i) % GB_CHUNKS_IN_FLIGHT]);
    return chunks->error.code == GB_OK ? GB_OK : gb_error_copy(err, &chunks->error);
}

gb_status gb_handle_write(gb_client *client, uint64_t handle, uint64_t offset, const void *data,
                          uint64_t size, gb_error *err)
{
    gb_chunks chunks = {.client = client, .handle = handle};
    gb_chunks_write(&chunks, offset, data, size);
    return gb_chunks_finish(&chunks, err);
}

gb_status gb_handle_read(gb_client *client, uint64_t handle, uint64_t offset, void *data,
                         uint64_t size, gb_error *err)
{
    gb_chunks chunks = {.client = client, .handle = handle};
    move(&chunks, offset, data, size, false);
    return gb_chunks_finish(&chunks, err);
}
