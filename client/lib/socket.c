/* The lane and tcp://, on plain sockets. They need no thread, and so none has to be woken. */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/lib/transport.h"

typedef struct socket_connection {
    gb_connection base;
    int fd;
    bool awaiting_room;
} socket_connection;

static void socket_close(gb_connection *connection, bool forked)
{
    socket_connection *self = GB_OWNER(connection, socket_connection, base);
    if (!forked) {
        /* A child of fork() may hold a copy, and the daemon must still see the end. */
        epoll_ctl(connection->epoll, EPOLL_CTL_DEL, self->fd, NULL);
        shutdown(self->fd, SHUT_RDWR);
    }
    close(self->fd);
    gb_inbox_free(&connection->in);
    gb_outbox_free(&connection->out);
    free(self);
}

/* A blocking connect waits for the other end, or for room in its backlog; this bounds the wait. */
static bool connect_by(int fd, const void *name, socklen_t size, uint64_t deadline)
{
    for (uint64_t now; (now = gb_now()) < deadline;) {
        uint64_t us = gb_divide_up(deadline - now, GB_US);
        struct timeval limit = {(time_t)(us / 1000000), (suseconds_t)(us % 1000000)};
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
        if (connect(fd, name, size) == 0)
            return fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
        if (errno != EINTR && errno != EINPROGRESS && errno != EALREADY)
            return false;
    }
    errno = ETIMEDOUT;
    return false;
}

/* `base` says what kind of connection it is to be. */
static gb_status open_socket(gb_connection base, const struct addrinfo *to, uint64_t deadline,
                             socket_connection **out, gb_error *err)
{
    socket_connection *self = malloc(sizeof *self);
    if (!self)
        return gb_out_of_memory(err);
    int fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect_by(fd, to->ai_addr, to->ai_addrlen, deadline) &&
        epoll_ctl(base.epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0) {
        *self = (socket_connection){base, fd, false};
        *out = self;
        return GB_OK;
    }
    gb_status status = gb_fail_retryable(err, GB_UNAVAILABLE, "%s", strerror(errno));
    if (fd >= 0)
        close(fd);
    free(self);
    return status;
}

static gb_status lane_open(const gb_address *address, const gb_connect_options *options, int epoll,
                           uint64_t deadline, gb_connection **out, gb_error *err)
{
    (void)options;
    struct sockaddr_un name = gb_address_socket(address, GB_LANE_SUFFIX);
    struct addrinfo to = {
        .ai_family = AF_UNIX, .ai_addr = (void *)&name, .ai_addrlen = sizeof name};
    socket_connection *self;
    GB_TRY(open_socket((gb_connection){&gb_lane_transport, &gb_framing_lane, .epoll = epoll}, &to,
                       deadline, &self, err));
    /* Lets a large request leave in one write. The kernel caps it at net.core.wmem_max. */
    setsockopt(self->fd, SOL_SOCKET, SO_SNDBUF, &(int){4 * GB_MIB}, sizeof(int));
    *out = &self->base;
    return GB_OK;
}

static gb_status tcp_open(const gb_address *address, const gb_connect_options *options, int epoll,
                          uint64_t deadline, gb_connection **out, gb_error *err)
{
    (void)options;
    struct addrinfo *found;
    int failure = getaddrinfo(address->location, strrchr(address->url, ':') + 1,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return gb_fail_retryable(err, GB_UNAVAILABLE, "%s", gai_strerror(failure));
    socket_connection *self = NULL;
    gb_status status = GB_UNAVAILABLE;
    for (const struct addrinfo *to = found; to && !self; to = to->ai_next) {
        /* An address that stays silent leaves the others half of the time. */
        uint64_t share = to->ai_next ? gb_now() / 2 + deadline / 2 : deadline;
        status = open_socket((gb_connection){&gb_tcp_transport, address->framing, .epoll = epoll},
                             to, share, &self, err);
    }
    freeaddrinfo(found);
    if (self) {
        setsockopt(self->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        *out = &self->base;
    }
    return status;
}

static bool socket_send(gb_connection *connection)
{
    socket_connection *self = GB_OWNER(connection, socket_connection, base);
    if (!gb_outbox_send_with(&connection->out, &connection->tail, self->fd))
        return false;
    bool full = connection->out.size > 0;
    if (full == self->awaiting_room)
        return true;
    self->awaiting_room = full;
    struct epoll_event event = {.events = full ? EPOLLIN | EPOLLOUT : EPOLLIN};
    return epoll_ctl(connection->epoll, EPOLL_CTL_MOD, self->fd, &event) == 0;
}

static bool socket_receive(gb_connection *connection)
{
    ssize_t got =
        gb_inbox_receive(&connection->in, GB_OWNER(connection, socket_connection, base)->fd);
    return got > 0 || (got < 0 && errno == EAGAIN);
}

static bool socket_listen(gb_connection *connection)
{
    (void)connection;
    return true;
}

const gb_transport gb_lane_transport = {
    .carries_fds = true,
    .open = lane_open,
    .send = socket_send,
    .receive = socket_receive,
    .listen = socket_listen,
    .close = socket_close,
};

const gb_transport gb_tcp_transport = {
    .open = tcp_open,
    .send = socket_send,
    .receive = socket_receive,
    .listen = socket_listen,
    .close = socket_close,
};
