/* The lane: a plain Unix socket beside an ipc:// address. It needs no thread. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/lib/transport.h"

typedef struct lane {
    gb_connection base;
    int fd;
    bool awaiting_room;
} lane;

static void lane_close(gb_connection *connection, bool forked)
{
    lane *self = GB_OWNER(connection, lane, base);
    if (self->fd >= 0) {
        if (!forked) {
            /* A child of fork() may hold a copy, and the daemon must still see the end. */
            epoll_ctl(connection->epoll, EPOLL_CTL_DEL, self->fd, NULL);
            shutdown(self->fd, SHUT_RDWR);
        }
        close(self->fd);
    }
    gb_inbox_free(&connection->in);
    gb_outbox_free(&connection->out);
    free(self);
}

static bool connect_by(int fd, const struct sockaddr_un *name, uint64_t deadline)
{
    /* A blocking connect waits for room in the listener's backlog; this bounds the wait. */
    uint64_t now = gb_now();
    uint64_t us = deadline > now ? gb_divide_up(deadline - now, GB_US) : 1;
    struct timeval limit = {(time_t)(us / 1000000), (suseconds_t)(us % 1000000)};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    while (connect(fd, (const struct sockaddr *)name, sizeof *name) != 0)
        if (errno != EINTR)
            return false;
    return fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
}

static gb_status lane_open(const gb_address *address, const gb_connect_options *options, int epoll,
                           uint64_t deadline, gb_connection **out, gb_error *err)
{
    (void)options;
    lane *self = calloc(1, sizeof *self);
    if (!self)
        return gb_out_of_memory(err);
    self->base = (gb_connection){&gb_lane_transport, &gb_framing_lane, .epoll = epoll};
    self->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un name = gb_address_socket(address, GB_LANE_SUFFIX);
    if (self->fd < 0 || !connect_by(self->fd, &name, deadline) ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, self->fd, &(struct epoll_event){.events = EPOLLIN}) != 0) {
        gb_status status = gb_fail_retryable(err, GB_UNAVAILABLE, "%s", strerror(errno));
        lane_close(&self->base, false);
        return status;
    }
    /* Lets a large request leave in one write. The kernel caps it at net.core.wmem_max. */
    setsockopt(self->fd, SOL_SOCKET, SO_SNDBUF, &(int){4 * GB_MIB}, sizeof(int));
    *out = &self->base;
    return GB_OK;
}

static bool lane_send(gb_connection *connection)
{
    lane *self = GB_OWNER(connection, lane, base);
    if (!gb_outbox_send(&connection->out, self->fd))
        return false;
    bool full = connection->out.size > 0;
    if (full == self->awaiting_room)
        return true;
    self->awaiting_room = full;
    struct epoll_event event = {.events = full ? EPOLLIN | EPOLLOUT : EPOLLIN};
    return epoll_ctl(connection->epoll, EPOLL_CTL_MOD, self->fd, &event) == 0;
}

static bool lane_receive(gb_connection *connection)
{
    ssize_t got = gb_inbox_receive(&connection->in, GB_OWNER(connection, lane, base)->fd);
    return got > 0 || (got < 0 && errno == EAGAIN);
}

static bool lane_listen(gb_connection *connection)
{
    (void)connection;
    return true;
}

const gb_transport gb_lane_transport = {
    .carries_fds = true,
    .open = lane_open,
    .send = lane_send,
    .receive = lane_receive,
    .listen = lane_listen,
    .close = lane_close,
};
