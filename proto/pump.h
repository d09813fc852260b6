/* Moves bytes between an NNG stream and an inbox and outbox, without blocking.
 *
 * NNG completes transfers on its own threads. They only set a flag and call `wake`; everything
 * else happens in the functions below, one thread at a time for reading and one for writing. */
#pragma once

#include <nng/nng.h>
#include <stdatomic.h>

#include "proto/stream.h"

typedef struct gb_pump {
    nng_stream *stream;
    nng_aio *reader, *writer;
    void (*wake)(void *context);
    void *context;
    bool reading, writing;
    size_t write_size;
    atomic_bool read_done, write_done;
    atomic_bool write_awaited;
} gb_pump;

/* Takes the stream, even if it fails for want of memory. */
bool gb_pump_open(gb_pump *pump, nng_stream *stream, void (*wake)(void *), void *context);

/* Starts a read unless one is under way. The inbox must not be grown or freed until it ends. */
bool gb_pump_read(gb_pump *pump, gb_inbox *inbox);

/* Ends the read if it is done. Returns the bytes added, 0 if none yet, -1 if the stream is gone. */
ssize_t gb_pump_collect(gb_pump *pump, gb_inbox *inbox);

/* Accounts for a finished write and starts the next. False if the stream is gone.
 * A small write that leaves nothing behind wakes nobody. */
bool gb_pump_write(gb_pump *pump, gb_outbox *outbox);

/* After this, `wake` is not called again. Accepts a pump of all zeros. */
void gb_pump_close(gb_pump *pump);
