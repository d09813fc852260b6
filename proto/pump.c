#include "proto/pump.h"

enum {
    LARGEST_UNWATCHED_WRITE = 32 * 1024
};

static void on_read(void *context)
{
    gb_pump *pump = context;
    pump->read_done = true;
    pump->wake(pump->context);
}

static void on_written(void *context)
{
    gb_pump *pump = context;
    bool whole =
        nng_aio_result(pump->writer) == 0 && nng_aio_count(pump->writer) == pump->write_size;
    pump->write_done = true;
    if (!whole || pump->write_awaited)
        pump->wake(pump->context);
}

bool gb_pump_open(gb_pump *pump, nng_stream *stream, void (*wake)(void *), void *context)
{
    *pump = (gb_pump){.stream = stream, .wake = wake, .context = context};
    return nng_aio_alloc(&pump->reader, on_read, pump) == 0 &&
           nng_aio_alloc(&pump->writer, on_written, pump) == 0;
}

bool gb_pump_read(gb_pump *pump, gb_inbox *inbox)
{
    if (pump->reading)
        return true;
    struct iovec room = gb_inbox_room(inbox);
    if (!room.iov_len || nng_aio_set_iov(pump->reader, 1, &(nng_iov){room.iov_base, room.iov_len}))
        return false;
    pump->reading = true;
    nng_stream_recv(pump->stream, pump->reader);
    return true;
}

ssize_t gb_pump_collect(gb_pump *pump, gb_inbox *inbox)
{
    if (!atomic_exchange(&pump->read_done, false))
        return 0;
    pump->reading = false;
    size_t count = nng_aio_count(pump->reader);
    if (nng_aio_result(pump->reader) != 0 || count == 0)
        return -1;
    inbox->end += count;
    return (ssize_t)count;
}

static bool start_write(gb_pump *pump, const gb_outbox *outbox)
{
    struct iovec parts[4];
    nng_iov iovs[GB_COUNT(parts)];
    size_t count = gb_outbox_peek(outbox, parts, GB_COUNT(parts));
    pump->write_size = 0;
    for (size_t i = 0; i < count; i++) {
        iovs[i] = (nng_iov){parts[i].iov_base, parts[i].iov_len};
        pump->write_size += parts[i].iov_len;
    }
    if (nng_aio_set_iov(pump->writer, (unsigned)count, iovs) != 0)
        return false;
    pump->write_awaited = outbox->size > GB_MIN(pump->write_size, (size_t)LARGEST_UNWATCHED_WRITE);
    pump->writing = true;
    nng_stream_send(pump->stream, pump->writer);
    return true;
}

bool gb_pump_write(gb_pump *pump, gb_outbox *outbox)
{
    if (pump->writing) {
        /* Set before the check, so that one side or the other sees that the write has ended. */
        if (outbox->size > pump->write_size)
            pump->write_awaited = true;
        if (!atomic_exchange(&pump->write_done, false))
            return true;
        pump->writing = false;
        if (nng_aio_result(pump->writer) != 0)
            return false;
        gb_outbox_consume(outbox, nng_aio_count(pump->writer));
    }
    return !outbox->size || start_write(pump, outbox);
}

void gb_pump_close(gb_pump *pump)
{
    if (!pump->stream)
        return;
    nng_stream_close(pump->stream);
    nng_aio_stop(pump->reader);
    nng_aio_stop(pump->writer);
    nng_aio_free(pump->reader);
    nng_aio_free(pump->writer);
    nng_stream_free(pump->stream);
    pump->stream = NULL;
}
