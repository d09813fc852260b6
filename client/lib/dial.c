/* Finds the daemon and picks the transport. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/text.h"
#include "client/lib/transport.h"

#define CONNECT_TIMEOUT (5 * GB_SECOND)
#define RETRY_PAUSE (10 * GB_MS)

bool gb_await_events(int epoll, uint64_t deadline)
{
    int timeout = -1;
    if (deadline != GB_NEVER) {
        uint64_t now = gb_now();
        timeout = deadline > now ? (int)GB_MIN(gb_divide_up(deadline - now, GB_MS), INT_MAX) : 0;
    }
    struct epoll_event event;
    return epoll_wait(epoll, &event, 1, timeout) != 0;
}

static gb_status greet(gb_connection *connection, uint64_t deadline, gb_error *err)
{
    const gb_transport *transport = connection->transport;
    uint8_t *greeting = gb_outbox_reserve(&connection->out, GB_GREETING_SIZE);
    if (!greeting)
        return gb_out_of_memory(err);
    memcpy(greeting, connection->framing->client_greeting, GB_GREETING_SIZE);
    while (!gb_inbox_has(&connection->in, GB_GREETING_SIZE)) {
        bool open = transport->send(connection) && transport->listen(connection);
        if (open && !gb_await_events(connection->epoll, deadline))
            return gb_fail_retryable(err, GB_UNAVAILABLE, "it does not answer");
        if (!open || !transport->receive(connection))
            return gb_fail_retryable(err, GB_UNAVAILABLE,
                                     "it hung up; it may be at its limit of connections");
    }
    if (memcmp(gb_inbox_data(&connection->in), connection->framing->daemon_greeting,
               GB_GREETING_SIZE) != 0)
        return gb_fail(err, GB_UNAVAILABLE, "something else listens there");
    gb_inbox_consume(&connection->in, GB_GREETING_SIZE);
    return transport->listen(connection) ? GB_OK : gb_out_of_memory(err);
}

static gb_status open_with(const gb_transport *transport, const gb_address *address, int epoll,
                           uint64_t deadline, gb_connection **out, gb_error *err)
{
    gb_connection *connection;
    GB_TRY(transport->open(address, epoll, deadline, &connection, err));
    gb_status status = greet(connection, deadline, err);
    if (status == GB_OK)
        *out = connection;
    else
        transport->close(connection, false);
    return status;
}

static gb_status open_address(const gb_address *address, bool no_lane, int epoll,
                              gb_connection **out, gb_error *err)
{
    uint64_t deadline = gb_now() + CONNECT_TIMEOUT;
    if (address->local && !no_lane &&
        open_with(&gb_lane_transport, address, epoll, deadline, out, err) == GB_OK)
        return GB_OK;
    /* Starting NNG only to learn that no socket is there would leave its threads behind. */
    if (address->local && faccessat(AT_FDCWD, address->location, W_OK, AT_EACCESS) != 0)
        return errno == EACCES ? gb_fail(err, GB_PERMISSION_DENIED, "%s", strerror(errno))
                               : gb_fail_retryable(err, GB_UNAVAILABLE, "%s", strerror(errno));
    return open_with(&gb_nng_transport, address, epoll, deadline, out, err);
}

static gb_status open_any(const gb_connect_options *options, int epoll, gb_connection **out,
                          gb_error *err)
{
    char folder[GB_URL_SIZE];
    char own[2 * GB_URL_SIZE];
    const char *urls[2] = {options->url ? options->url : secure_getenv("GPUBRIDGE_URL")};
    size_t count = gb_text_is_set(urls[0]);
    if (!count) {
        if (gb_user_socket_folder(folder) && (gb_folder_is_mine(folder) || access(folder, F_OK))) {
            snprintf(own, sizeof own, "ipc://%s/gpubridge.sock", folder);
            urls[count++] = own;
        }
        urls[count++] = "ipc://" GB_SYSTEM_SOCKET;
    }

    gb_error all = {.message = "no daemon"};
    for (size_t i = 0; i < count; i++) {
        gb_address address;
        gb_error one;
        GB_TRY(gb_address_parse(urls[i], &address, err));
        if (open_address(&address, options->no_lane, epoll, out, &one) == GB_OK)
            return GB_OK;
        gb_error_append(&all, "%s at %s (%s)", i ? " or" : "", urls[i], one.message);
        all.code = one.code;
        all.retryable = one.retryable;
    }
    return gb_error_copy(err, &all);
}

gb_status gb_dial(const gb_connect_options *options, int epoll, gb_connection **out, gb_error *err)
{
    uint64_t give_up = gb_add_saturating(gb_now(), gb_multiply_saturating(options->wait_us, GB_US));
    for (;;) {
        gb_status status = open_any(options, epoll, out, err);
        if (status != GB_UNAVAILABLE || gb_now() >= give_up)
            return status;
        nanosleep(&(struct timespec){.tv_nsec = RETRY_PAUSE}, NULL);
    }
}
