/* Finds the daemon and picks the transport. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "client/lib/client.h"
#include "client/lib/transport.h"
#include "proto/envelope.h"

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

gb_status gb_connection_enqueue(gb_connection *connection, const Pb__Request *request, int fd,
                                gb_error *err)
{
    gb_route route = gb_route_of((uint32_t)request->id);
    size_t size = gb_request_size(request);
    size_t whole = gb_frame_header_size(connection->framing, &route) + size;
    uint8_t *frame = fd >= 0 ? gb_outbox_reserve_with_fd(&connection->out, whole, fd)
                             : gb_outbox_reserve(&connection->out, whole);
    if (!frame)
        return gb_out_of_memory(err);
    connection->tail = gb_request_tail(request);
    uint64_t body_size = size + connection->tail.size;
    gb_request_pack(request, gb_frame_put_header(connection->framing, &route, body_size, frame),
                    size);
    return GB_OK;
}

/* Sends what is waiting, until `size` bytes have come. */
static gb_status await_bytes(gb_connection *connection, size_t size, uint64_t deadline,
                             gb_error *err)
{
    const gb_transport *transport = connection->transport;
    while (!gb_inbox_has(&connection->in, size)) {
        bool open = transport->send(connection) && transport->listen(connection);
        if (open && !gb_await_events(connection->epoll, deadline))
            return gb_fail_retryable(err, GB_UNAVAILABLE, "it does not answer");
        if (!open || !transport->receive(connection))
            return gb_fail_retryable(err, GB_UNAVAILABLE,
                                     "it hung up; it may be at its limit of connections");
    }
    return GB_OK;
}

static gb_status greet(gb_connection *connection, const gb_address *address, uint64_t deadline,
                       gb_error *err)
{
    uint8_t *greeting = gb_outbox_reserve(&connection->out, GB_GREETING_SIZE);
    if (!greeting)
        return gb_out_of_memory(err);
    memcpy(greeting, connection->framing->client_greeting, GB_GREETING_SIZE);
    gb_status status = await_bytes(connection, GB_GREETING_SIZE, deadline, err);
    if (status != GB_OK && address->tls && gb_now() < deadline)
        return gb_fail(err, GB_UNAUTHENTICATED,
                       "the TLS handshake failed: its certificate is not signed by a trusted "
                       "authority or not for this name, or it wants another of this client");
    GB_TRY(status);
    if (memcmp(gb_inbox_data(&connection->in), connection->framing->daemon_greeting,
               GB_GREETING_SIZE) != 0)
        return gb_fail(err, GB_UNAVAILABLE, "something else listens there");
    gb_inbox_consume(&connection->in, GB_GREETING_SIZE);
    return GB_OK;
}

/* In a request of its own, so that a wrong one fails the connecting. */
static gb_status show_token(gb_connection *connection, const char *token, uint64_t deadline,
                            gb_arena *arena, gb_error *err)
{
    Pb__GetStatusRequest get = PB__GET_STATUS_REQUEST__INIT;
    Pb__Request request = GB_REQUEST(GET_STATUS, get_status, &get);
    request.token = gb_unconst(token);
    GB_TRY(gb_connection_enqueue(connection, &request, -1, err));
    gb_inbox *in = &connection->in;
    gb_frame frame;
    gb_frame_state state;
    while ((state = gb_frame_parse(connection->framing, gb_inbox_data(in), gb_inbox_size(in),
                                   &frame)) == GB_FRAME_INCOMPLETE)
        GB_TRY(await_bytes(connection, gb_inbox_size(in) + 1, deadline, err));
    if (state == GB_FRAME_BROKEN || frame.body_size > GB_MIB)
        return gb_fail(err, GB_UNAVAILABLE, "something else listens there");
    GB_TRY(await_bytes(connection, frame.header_size + frame.body_size, deadline, err));
    Pb__Reply *reply;
    GB_TRY(gb_wire_unpack(arena, &pb__reply__descriptor, gb_inbox_data(in) + frame.header_size,
                          frame.body_size, &reply, err));
    gb_inbox_consume(in, frame.header_size + frame.body_size);
    return gb_error_from_wire(reply->error, err);
}

static gb_status open_with(const gb_transport *transport, const gb_address *address,
                           const gb_connect_options *options, int epoll, gb_connection **out,
                           gb_error *err)
{
    uint64_t deadline = gb_now() + CONNECT_TIMEOUT;
    gb_connection *connection;
    gb_arena arena = {0};
    GB_TRY(transport->open(address, options, epoll, deadline, &connection, err));
    gb_status status = greet(connection, address, deadline, err);
    if (status == GB_OK && options->token && !address->local)
        status = show_token(connection, options->token, deadline, &arena, err);
    gb_arena_free(&arena);
    if (status == GB_OK && !transport->listen(connection))
        status = gb_out_of_memory(err);
    if (status == GB_OK)
        *out = connection;
    else
        transport->close(connection, false);
    return status;
}

static gb_status open_address(const gb_address *address, const gb_connect_options *options,
                              int epoll, gb_connection **out, gb_error *err)
{
    if (address->protocol != GB_SPEAKS_NNG)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "this client speaks ipc://, tcp:// and tls+tcp://");
    if (!address->local && !address->tls)
        return open_with(&gb_tcp_transport, address, options, epoll, out, err);
    if (address->local && !options->no_lane &&
        open_with(&gb_lane_transport, address, options, epoll, out, err) == GB_OK)
        return GB_OK;
    /* Starting NNG only to learn that no socket is there would leave its threads behind. */
    if (address->local && faccessat(AT_FDCWD, address->location, W_OK, AT_EACCESS) != 0)
        return errno == EACCES ? gb_fail(err, GB_PERMISSION_DENIED, "%s", strerror(errno))
                               : gb_fail_retryable(err, GB_UNAVAILABLE, "%s", strerror(errno));
    return open_with(&gb_nng_transport, address, options, epoll, out, err);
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
        if (open_address(&address, options, epoll, out, &one) == GB_OK)
            return GB_OK;
        if (one.code == GB_UNAUTHENTICATED || one.code == GB_INVALID_ARGUMENT) {
            gb_error_prefix(&one, "%s", urls[i]);
            return gb_error_copy(err, &one);
        }
        gb_error_append(&all, "%s at %s (%s)", i ? " or" : "", urls[i], one.message);
        all.code = one.code;
        all.retryable = one.retryable;
    }
    return gb_error_copy(err, &all);
}

gb_status gb_token_file_read(const char *path, gb_arena *arena, const char **token, gb_error *err)
{
    gb_vec text = {0};
    gb_status status = gb_file_read(path, 4 * GB_KIB, &text, err);
    if (status == GB_OK && !(*token = gb_arena_strdup(arena, gb_text_trim(text.data))))
        status = gb_out_of_memory(err);
    gb_vec_free(&text);
    if (status != GB_OK && err)
        err->code = GB_INVALID_ARGUMENT;
    return status == GB_OK ? GB_OK : GB_INVALID_ARGUMENT;
}

gb_status gb_dial_prepare(gb_connect_options *options, gb_arena *arena, gb_error *err)
{
    const struct {
        const char **field, *variable;
    } texts[] = {{&options->url, NULL},
                 {&options->token, "GPUBRIDGE_TOKEN"},
                 {&options->ca_file, "GPUBRIDGE_CA_FILE"},
                 {&options->cert_file, "GPUBRIDGE_CERT_FILE"},
                 {&options->server_name, NULL}};
    for (size_t i = 0; i < GB_COUNT(texts); i++) {
        const char *text = *texts[i].field;
        const char *variable = !text && texts[i].variable ? secure_getenv(texts[i].variable) : NULL;
        text = gb_text_is_set(variable) ? variable : text;
        if (text && !(*texts[i].field = gb_arena_strdup(arena, text)))
            return gb_out_of_memory(err);
    }
    const char *file = secure_getenv("GPUBRIDGE_TOKEN_FILE");
    return !options->token && gb_text_is_set(file)
               ? gb_token_file_read(file, arena, &options->token, err)
               : GB_OK;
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
