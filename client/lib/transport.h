/* The ways to reach a daemon. Apart from `open`, nothing here blocks. */
#pragma once

#include "proto/address.h"
#include "proto/stream.h"
#include "proto/wire.h"

typedef struct gb_connection {
    const struct gb_transport *transport;
    const gb_framing *framing;
    gb_inbox in;
    gb_outbox out;
    gb_bytes tail; /* follows the outbox, and is the caller's: `send` copies what does not leave */
    int epoll;     /* the client's; the transport makes it readable when there is work */
} gb_connection;

typedef struct gb_transport {
    bool carries_fds;
    /* Connects, but does not greet. */
    gb_status (*open)(const gb_address *address, const gb_connect_options *options, int epoll,
                      uint64_t deadline, gb_connection **out, gb_error *err);
    /* Each returns false once the connection is lost. */
    bool (*send)(gb_connection *connection);
    bool (*receive)(gb_connection *connection);
    /* Called when the inbox has been dealt with, before the next wait. */
    bool (*listen)(gb_connection *connection);
    /* Frees it. In a child of fork(), it must leave the parent's connection as it is. */
    void (*close)(gb_connection *connection, bool forked);
} gb_transport;

extern const gb_transport gb_lane_transport, gb_tcp_transport, gb_nng_transport;

/* Frames a request in the outbox, with `fd` unless that is -1. If it leaves a tail, `send` must
 * come next. */
gb_status gb_connection_enqueue(gb_connection *connection, const Pb__Request *request, int fd,
                                gb_error *err);

gb_status gb_token_file_read(const char *path, gb_arena *arena, const char **token, gb_error *err);

/* Copies the options' texts to the arena, and fills in what the environment says. */
gb_status gb_dial_prepare(gb_connect_options *options, gb_arena *arena, gb_error *err);

/* Finds the daemon as gb_connect_options says, exchanges greetings, and shows the token. */
gb_status gb_dial(const gb_connect_options *options, int epoll, gb_connection **out, gb_error *err);

/* Waits until the epoll descriptor is readable. False if the deadline came first. */
bool gb_await_events(int epoll, uint64_t deadline);
