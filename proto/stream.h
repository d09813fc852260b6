/* The bytes and descriptors that wait at each end of a stream. Many messages share one system
 * call in both directions. All zeros is an empty inbox or outbox. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "base/bytes.h"

enum {
    GB_INBOX_FDS = 16
};

typedef struct gb_inbox {
    uint8_t *data;
    size_t start, end, capacity;
    size_t wanted; /* the size of the message at `start`, once its header has told */
    int fds[GB_INBOX_FDS];
    size_t fd_count;
} gb_inbox;

static inline size_t gb_inbox_size(const gb_inbox *inbox)
{
    return inbox->end - inbox->start;
}

static inline const uint8_t *gb_inbox_data(const gb_inbox *inbox)
{
    return inbox->data ? inbox->data + inbox->start : NULL;
}

/* Whether `size` bytes have arrived. If not, the next read makes room for them. */
bool gb_inbox_has(gb_inbox *inbox, size_t size);
void gb_inbox_consume(gb_inbox *inbox, size_t size);

/* Where the next read goes; add what it brought to `end`. Moves the data. Empty if out of memory.
 */
struct iovec gb_inbox_room(gb_inbox *inbox);

/* Gives back the memory that a large message took, if the inbox is empty. */
void gb_inbox_trim(gb_inbox *inbox);

/* Reads once from a socket, with any descriptors. Returns as recv(2) does. */
ssize_t gb_inbox_receive(gb_inbox *inbox, int socket);

/* The oldest descriptor that arrived, now the caller's, or -1. */
int gb_inbox_take_fd(gb_inbox *inbox);

void gb_inbox_free(gb_inbox *inbox);

typedef struct gb_chunk {
    struct gb_chunk *next;
    size_t start, end, capacity;
    int fd; /* travels with the first byte, or -1 */
    uint8_t data[];
} gb_chunk;

/* Queued bytes never move, so a write may be under way while more are added. */
typedef struct gb_outbox {
    gb_chunk *first, *last;
    size_t size;
} gb_outbox;

/* A chunk of `size` bytes to fill, on any thread, and then push; free(3) frees it. */
gb_chunk *gb_chunk_new(size_t size);
void gb_outbox_push(gb_outbox *outbox, gb_chunk *chunk);

/* Queues `size` bytes, to be filled before the next write. NULL if out of memory. */
uint8_t *gb_outbox_reserve(gb_outbox *outbox, size_t size);

/* The same, and a duplicate of `fd` travels with them. */
uint8_t *gb_outbox_reserve_with_fd(gb_outbox *outbox, size_t size, int fd);

/* Queues a copy of the bytes, and leaves none. False if out of memory. */
bool gb_outbox_take(gb_outbox *outbox, gb_bytes *bytes);

/* Moves all of `from` to the end of `to`. */
void gb_outbox_move(gb_outbox *to, gb_outbox *from);

/* Lists what to write next, and returns how many parts that is. */
size_t gb_outbox_peek(const gb_outbox *outbox, struct iovec *parts, size_t most);
void gb_outbox_consume(gb_outbox *outbox, size_t size);

/* Writes to a socket until it is full. False, with `errno` set, if the socket failed. */
bool gb_outbox_send(gb_outbox *outbox, int socket);

/* The same, with bytes that follow the outbox. It takes those that do not leave at once. */
bool gb_outbox_send_with(gb_outbox *outbox, gb_bytes *tail, int socket);

void gb_outbox_free(gb_outbox *outbox);
