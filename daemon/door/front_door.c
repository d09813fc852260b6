
#include "daemon/door/listener.h"

static void admit(const gbd_front_door *door, nng_stream *stream)
{
    const gbd_endpoint *endpoint = door->endpoint;
    uint64_t user;
    uint64_t group;
    nng_sockaddr from;
    if (!endpoint->address.local && nng_stream_get_addr(stream, NNG_OPT_REMADDR, &from) == 0) {
        nng_stream_set_bool(stream, NNG_OPT_TCP_NODELAY, true);
        nng_stream_set_bool(stream, NNG_OPT_TCP_KEEPALIVE, true);
        gbd_endpoint_admit_remote(endpoint, gbd_nng_link_open(stream),
                                  from.s_family == NNG_AF_INET
                                      ? (gb_bytes){&from.s_in.sa_addr, sizeof from.s_in.sa_addr}
                                      : (gb_bytes){from.s_in6.sa_addr, sizeof from.s_in6.sa_addr});
    } else if (nng_stream_get_uint64(stream, NNG_OPT_IPC_PEER_UID, &user) == 0 &&
               nng_stream_get_uint64(stream, NNG_OPT_IPC_PEER_GID, &group) == 0) {
        gbd_endpoint_admit_local(endpoint, gbd_nng_link_open(stream), &gb_framing_ipc, (uid_t)user,
                                 (gid_t)group);
    } else {
        nng_stream_free(stream);
    }
}

static void accept_next(gbd_timer *timer)
{
    gbd_front_door *door = GB_OWNER(timer, gbd_front_door, pause);
    nng_stream_listener_accept(door->listener, door->aio);
}

static void on_accepted(gbd_task *task)
{
    gbd_front_door *door = GB_OWNER(task, gbd_front_door, accepted);
    int failure = nng_aio_result(door->aio);
    if (failure) {
        gbd_log(GBD_DEBUG, "cannot accept on %s: %s", door->endpoint->address.url,
                nng_strerror(failure));
        gbd_timer_set(&door->pause, gb_now() + GBD_ACCEPT_PAUSE, accept_next);
        return;
    }
    nng_stream *stream = nng_aio_get_output(door->aio, 0);
    accept_next(&door->pause);
    admit(door, stream);
}

/* On one of NNG's threads. */
static void wake(void *context)
{
    gbd_post(&((gbd_front_door *)context)->accepted, on_accepted);
}

static void announce(const gbd_front_door *door)
{
    const char *url = door->endpoint->address.url;
    int port;
    if (door->endpoint->address.local ||
        nng_stream_listener_get_int(door->listener, NNG_OPT_TCP_BOUND_PORT, &port) != 0)
        gbd_log(GBD_INFO, "listening on %s", url);
    else
        gbd_announce_port(&door->endpoint->address, port);
}

gb_status gbd_front_door_open(gbd_front_door *door, const gbd_endpoint *endpoint, gb_error *err)
{
    const gb_address *address = &endpoint->address;
    *door = (gbd_front_door){.endpoint = endpoint};
    int failure = nng_stream_listener_alloc(&door->listener, address->url);
    if (!failure && address->local)
        failure = nng_stream_listener_set_int(door->listener, NNG_OPT_IPC_PERMISSIONS,
                                              (int)gbd_settings->socket_mode);
    if (failure || (failure = nng_stream_listener_listen(door->listener)) ||
        (failure = nng_aio_alloc(&door->aio, wake, door)))
        return gb_fail(err, GB_UNAVAILABLE, "cannot listen on %s: %s", address->url,
                       nng_strerror(failure));
    accept_next(&door->pause);
    announce(door);
    return GB_OK;
}

void gbd_front_door_close(gbd_front_door *door)
{
    gbd_timer_stop(&door->pause);
    if (door->listener)
        nng_stream_listener_close(door->listener);
    if (door->aio) {
        nng_aio_stop(door->aio);
        if (gbd_unpost(&door->accepted) && nng_aio_result(door->aio) == 0)
            nng_stream_free(nng_aio_get_output(door->aio, 0));
        nng_aio_free(door->aio);
    }
    if (door->listener)
        nng_stream_listener_free(door->listener);
    *door = (gbd_front_door){0};
}
