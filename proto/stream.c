#include "proto/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SMALLEST_READ = 64 * 1024,
    LARGEST_KEPT_INBOX = 2 * 1024 * 1024,
    SMALLEST_CHUNK = 32 * 1024,
};

bool gb_inbox_has(gb_inbox *inbox, size_t size)
{
    inbox->wanted = size;
    return gb_inbox_size(inbox) >= size;
}

void gb_inbox_consume(gb_inbox *inbox, size_t size)
{
    inbox->start += size;
    inbox->wanted = 0;
}

struct iovec gb_inbox_room(gb_inbox *inbox)
{
    size_t size = gb_inbox_size(inbox);
    if (inbox->start)
        memmove(inbox->data, inbox->data + inbox->start, size);
    inbox->start = 0;
    inbox->end = size;

    size_t needed = inbox->wanted > size ? inbox->wanted : size + 1;
    bool oversized = inbox->capacity > LARGEST_KEPT_INBOX && needed < inbox->capacity / 2;
    if (needed > inbox->capacity || oversized) {
        size_t capacity = gb_round_up(needed, SMALLEST_READ);
        uint8_t *data = realloc(inbox->data, capacity);
        if (!data)
            return (struct iovec){0};
        inbox->data = data;
        inbox->capacity = capacity;
    }
    /* What comes after a large message will have to be moved, so take little more than a header. */
    size_t end = needed > SMALLEST_READ ? GB_MIN(needed + 1024, inbox->capacity) : inbox->capacity;
    return (struct iovec){inbox->data + size, end - size};
}

void gb_inbox_trim(gb_inbox *inbox)
{
    if (!gb_inbox_size(inbox) && inbox->capacity > LARGEST_KEPT_INBOX)
        gb_inbox_room(inbox);
}

/* False if the sender broke the rule of one descriptor a write, or nobody is taking them. */
static bool keep_fds(gb_inbox *inbox, const struct msghdr *message)
{
    bool kept = !(message->msg_flags & MSG_CTRUNC);
    const struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
        return kept;
    for (size_t at = CMSG_LEN(0); at < control->cmsg_len; at += sizeof(int)) {
        int fd;
        memcpy(&fd, (const char *)control + at, sizeof fd);
        kept = kept && inbox->fd_count < GB_INBOX_FDS;
        if (kept)
            inbox->fds[inbox->fd_count++] = fd;
        else
            close(fd);
    }
    return kept;
}

ssize_t gb_inbox_receive(gb_inbox *inbox, int socket)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec room = gb_inbox_room(inbox);
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (!room.iov_len) {
        errno = ENOMEM;
        return -1;
    }
    ssize_t got;
    do
        got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    while (got < 0 && errno == EINTR);
    if (got <= 0)
        return got;
    if (!keep_fds(inbox, &message)) {
        errno = EPROTO;
        return -1;
    }
    inbox->end += (size_t)got;
    return got;
}

int gb_inbox_take_fd(gb_inbox *inbox)
{
    if (!inbox->fd_count)
        return -1;
    int fd = inbox->fds[0];
    inbox->fd_count--;
    memmove(inbox->fds, inbox->fds + 1, inbox->fd_count * sizeof fd);
    return fd;
}

void gb_inbox_free(gb_inbox *inbox)
{
    while (inbox->fd_count)
        close(gb_inbox_take_fd(inbox));
    free(inbox->data);
    *inbox = (gb_inbox){0};
}

static gb_chunk *chunk_of(size_t size, size_t capacity)
{
    gb_chunk *chunk = malloc(sizeof *chunk + capacity);
    if (chunk)
        *chunk = (gb_chunk){.end = size, .capacity = capacity, .fd = -1};
    return chunk;
}

gb_chunk *gb_chunk_new(size_t size)
{
    return chunk_of(size, size);
}

static void drop_first(gb_outbox *outbox)
{
    gb_chunk *chunk = outbox->first;
    outbox->first = chunk->next;
    if (!outbox->first)
        outbox->last = NULL;
    if (chunk->fd >= 0)
        close(chunk->fd);
    free(chunk);
}

void gb_outbox_push(gb_outbox *outbox, gb_chunk *chunk)
{
    if (outbox->first && !outbox->size)
        drop_first(outbox);
    *(outbox->last ? &outbox->last->next : &outbox->first) = chunk;
    outbox->last = chunk;
    outbox->size += chunk->end;
}

uint8_t *gb_outbox_reserve(gb_outbox *outbox, size_t size)
{
    gb_chunk *chunk = outbox->last;
    if (chunk && size <= chunk->capacity - chunk->end) {
        chunk->end += size;
        outbox->size += size;
        return chunk->data + chunk->end - size;
    }
    chunk = chunk_of(size, GB_MAX(size, SMALLEST_CHUNK));
    if (!chunk)
        return NULL;
    gb_outbox_push(outbox, chunk);
    return chunk->data;
}

uint8_t *gb_outbox_reserve_with_fd(gb_outbox *outbox, size_t size, int fd)
{
    gb_chunk *chunk = gb_chunk_new(size);
    if (chunk)
        chunk->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (!chunk || chunk->fd < 0) {
        free(chunk);
        return NULL;
    }
    gb_outbox_push(outbox, chunk);
    return chunk->data;
}

bool gb_outbox_take(gb_outbox *outbox, gb_bytes *bytes)
{
    if (!bytes->size)
        return true;
    uint8_t *room = gb_outbox_reserve(outbox, bytes->size);
    return room && gb_bytes_take(bytes, room, bytes->size);
}

void gb_outbox_move(gb_outbox *to, gb_outbox *from)
{
    while (from->size && from->first) {
        gb_chunk *chunk = from->first;
        from->first = chunk->next;
        chunk->next = NULL;
        gb_outbox_push(to, chunk);
    }
    gb_outbox_free(from);
    from->last = NULL;
}

size_t gb_outbox_peek(const gb_outbox *outbox, struct iovec *parts, size_t most)
{
    size_t count = 0;
    for (gb_chunk *chunk = outbox->first; chunk && count < most; chunk = chunk->next) {
        if (count && chunk->fd >= 0)
            break;
        parts[count++] = (struct iovec){chunk->data + chunk->start, chunk->end - chunk->start};
    }
    return count;
}

void gb_outbox_consume(gb_outbox *outbox, size_t size)
{
    outbox->size -= size;
    while (size && outbox->first) {
        gb_chunk *chunk = outbox->first;
        size_t part = GB_MIN(size, chunk->end - chunk->start);
        chunk->start += part;
        size -= part;
        if (chunk->start < chunk->end)
            break;
        if (chunk->next || chunk->capacity > SMALLEST_CHUNK)
            drop_first(outbox);
        else
            chunk->start = chunk->end = 0; /* the last small chunk stays for the next message */
    }
}

static ssize_t send_once(gb_outbox *outbox, gb_bytes tail, int socket)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct iovec parts[16];
    struct msghdr message = {.msg_iov = parts};
    message.msg_iovlen = gb_outbox_peek(outbox, parts, GB_COUNT(parts) - 1);
    size_t listed = 0;
    for (size_t i = 0; i < message.msg_iovlen; i++)
        listed += parts[i].iov_len;
    if (tail.size && listed == outbox->size)
        parts[message.msg_iovlen++] = (struct iovec){gb_unconst(tail.data), tail.size};
    int *fd = &outbox->first->fd;
    if (*fd >= 0) {
        struct cmsghdr header = {
            .cmsg_len = CMSG_LEN(sizeof *fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control, &header, sizeof header);
        memcpy(control + CMSG_LEN(0), fd, sizeof *fd);
        message.msg_control = control;
        message.msg_controllen = sizeof control;
    }
    ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);
    if (sent > 0 && *fd >= 0) {
        close(*fd);
        *fd = -1;
    }
    return sent;
}

bool gb_outbox_send_with(gb_outbox *outbox, gb_bytes *tail, int socket)
{
    while (outbox->size && outbox->first) {
        ssize_t sent = send_once(outbox, *tail, socket);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent < 0)
            return errno == EAGAIN && gb_outbox_take(outbox, tail);
        size_t own = GB_MIN((size_t)sent, outbox->size);
        gb_outbox_consume(outbox, own);
        gb_bytes_skip(tail, (size_t)sent - own);
    }
    return gb_outbox_take(outbox, tail);
}

bool gb_outbox_send(gb_outbox *outbox, int socket)
{
    return gb_outbox_send_with(outbox, &(gb_bytes){0}, socket);
}

void gb_outbox_free(gb_outbox *outbox)
{
    while (outbox->first)
        drop_first(outbox);
    outbox->size = 0;
}
