#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "daemon/door/listener.h"

enum {
    ACCEPTS_PER_TURN = 32
};

typedef union any_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
} any_address;

static void on_ready(uv_poll_t *handle, int status, int events);

static void watch(gbd_timer *timer)
{
    uv_poll_start(&GB_OWNER(timer, gbd_socket_door, pause)->poll, UV_READABLE, on_ready);
}

static void admit(const gbd_endpoint *endpoint, int fd, const any_address *from)
{
    struct ucred peer;
    if (!endpoint->address.local) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
        gbd_endpoint_admit_remote(endpoint, gbd_unix_link_open(fd),
                                  from->any.sa_family == AF_INET
                                      ? (gb_bytes){&from->v4.sin_addr, sizeof from->v4.sin_addr}
                                      : (gb_bytes){&from->v6.sin6_addr, sizeof from->v6.sin6_addr});
    } else if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0) {
        gbd_endpoint_admit_local(endpoint, gbd_unix_link_open(fd), &gb_framing_lane, peer.uid,
                                 peer.gid);
    } else {
        close(fd);
    }
}

static void on_ready(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    gbd_socket_door *door = GB_OWNER(handle, gbd_socket_door, poll);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        any_address from = {0};
        int fd =
            accept4(door->fd, &from.any, &(socklen_t){sizeof from}, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
            uv_poll_stop(handle);
            gbd_timer_set(&door->pause, gb_now() + GBD_ACCEPT_PAUSE, watch);
        }
        if (fd < 0)
            return;
        admit(door->endpoint, fd, &from);
    }
}

static gb_status bind_lane(const gb_address *address, int *fd, gb_error *err)
{
    struct sockaddr_un name = gb_address_socket(address, GB_LANE_SUFFIX);
    unlink(name.sun_path); /* the caller holds the lock, and has seen that it is only a socket */
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0 || bind(*fd, (struct sockaddr *)&name, sizeof name) != 0 ||
        chmod(name.sun_path, (mode_t)gbd_settings->socket_mode) != 0)
        return gb_file_fail(err, "listen on", name.sun_path);
    return GB_OK;
}

static gb_status bind_port(const gb_address *address, int *fd, gb_error *err)
{
    const char *host = address->location;
    struct addrinfo *found;
    int failure = getaddrinfo(!*host || strcmp(host, "*") == 0 ? "0.0.0.0"
                              : strcmp(host, "localhost") == 0 ? "127.0.0.1"
                                                               : host,
                              strrchr(address->url, ':') + 1,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return gb_fail(err, GB_UNAVAILABLE, "cannot listen on %s: %s", address->url,
                       gai_strerror(failure));
    *fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool bound = *fd >= 0 &&
                 setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                 bind(*fd, found->ai_addr, found->ai_addrlen) == 0;
    gb_status status = bound ? GB_OK : gb_file_fail(err, "listen on", address->url);
    freeaddrinfo(found);
    return status;
}

gb_status gbd_socket_door_open(gbd_socket_door *door, const gbd_endpoint *endpoint, gb_error *err)
{
    const gb_address *address = &endpoint->address;
    door->fd = -1;
    gb_status status = (address->local ? bind_lane : bind_port)(address, &door->fd, err);
    if (status == GB_OK &&
        (listen(door->fd, SOMAXCONN) != 0 || uv_poll_init(gbd_loop(), &door->poll, door->fd) != 0))
        status = gb_file_fail(err, "listen on", address->url);
    if (status != GB_OK) {
        if (door->fd >= 0)
            close(door->fd);
        return status;
    }
    door->endpoint = endpoint;
    watch(&door->pause);
    any_address own = {0};
    if (!address->local && getsockname(door->fd, &own.any, &(socklen_t){sizeof own}) == 0)
        gbd_announce_port(address, ntohs(own.v4.sin_port));
    return GB_OK;
}

void gbd_socket_door_close(gbd_socket_door *door)
{
    if (!door->endpoint)
        return;
    gbd_timer_stop(&door->pause);
    uv_close((uv_handle_t *)&door->poll, NULL);
    close(door->fd);
    if (door->endpoint->address.local) {
        struct sockaddr_un name = gb_address_socket(&door->endpoint->address, GB_LANE_SUFFIX);
        unlink(name.sun_path);
    }
    door->endpoint = NULL;
}
