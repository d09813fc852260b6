/* The two ways to listen: NNG's front door, and plain sockets for the lane, TLS, gRPC and HTTP. */
#pragma once

#include <nng/nng.h>

#include "daemon/door/endpoint.h"

/* How long a listener waits when there is no descriptor or memory to accept with. */
#define GBD_ACCEPT_PAUSE (100 * GB_MS)

/* NNG's stream API, not a REP socket: those lose replies to a slow reader or let it starve the
 * rest, and stop accepting after a peer that connects and closes at once. */
typedef struct gbd_front_door {
    const gbd_endpoint *endpoint;
    nng_stream_listener *listener;
    nng_aio *aio;
    gbd_task accepted;
    gbd_timer pause;
} gbd_front_door;

typedef struct gbd_socket_door {
    const gbd_endpoint *endpoint; /* NULL while closed */
    int fd;
    uv_poll_t poll;
    gbd_timer pause;
} gbd_socket_door;

/* A door must stay in memory until the loop has stopped. Closing accepts one that is not open. */
gb_status gbd_front_door_open(gbd_front_door *door, const gbd_endpoint *endpoint, gb_error *err);
void gbd_front_door_close(gbd_front_door *door);

gb_status gbd_socket_door_open(gbd_socket_door *door, const gbd_endpoint *endpoint, gb_error *err);
void gbd_socket_door_close(gbd_socket_door *door);

/* With the port that the system chose, if the URL has 0. */
static inline void gbd_announce_port(const gb_address *address, int port)
{
    gbd_log(GBD_INFO, "listening on %.*s:%d", (int)(strrchr(address->url, ':') - address->url),
            address->url, port);
}
