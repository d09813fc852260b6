#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "daemon/door/listener.h"

enum {
    ACCEPTS_PER_TURN = 32
};

static void on_ready(uv_poll_t *handle, int status, int events);

static void watch(gbd_timer *timer)
{
    uv_poll_start(&GB_OWNER(timer, gbd_lane_door, pause)->poll, UV_READABLE, on_ready);
}

static void on_ready(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    gbd_lane_door *door = GB_OWNER(handle, gbd_lane_door, poll);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct ucred peer;
        int fd = accept4(door->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
            uv_poll_stop(handle);
            gbd_timer_set(&door->pause, gb_now() + GBD_ACCEPT_PAUSE, watch);
        }
        if (fd < 0)
            return;
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
            gbd_endpoint_admit_local(door->endpoint, gbd_unix_link_open(fd), &gb_framing_lane,
                                     peer.uid, peer.gid);
        else
            close(fd);
    }
}

gb_status gbd_lane_door_open(gbd_lane_door *door, const gbd_endpoint *endpoint, gb_error *err)
{
    struct sockaddr_un name = gb_address_socket(&endpoint->address, GB_LANE_SUFFIX);
    unlink(name.sun_path); /* the caller holds the lock, and has seen that it is only a socket */
    door->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (door->fd < 0 || bind(door->fd, (struct sockaddr *)&name, sizeof name) != 0 ||
        chmod(name.sun_path, (mode_t)gbd_settings->socket_mode) != 0 ||
        listen(door->fd, SOMAXCONN) != 0 || uv_poll_init(gbd_loop(), &door->poll, door->fd) != 0) {
        gb_status status = gb_file_fail(err, "listen on", name.sun_path);
        if (door->fd >= 0)
            close(door->fd);
        return status;
    }
    door->endpoint = endpoint;
    watch(&door->pause);
    return GB_OK;
}

void gbd_lane_door_close(gbd_lane_door *door)
{
    if (!door->endpoint)
        return;
    struct sockaddr_un name = gb_address_socket(&door->endpoint->address, GB_LANE_SUFFIX);
    gbd_timer_stop(&door->pause);
    uv_close((uv_handle_t *)&door->poll, NULL);
    close(door->fd);
    unlink(name.sun_path);
    door->endpoint = NULL;
}
