/* One lock guards a client. The library has no thread: whichever caller waits first becomes the
 * reader, sleeps in epoll without the lock, and completes everybody's calls. The others sleep on
 * their own condition variables, and one of them takes over when the reader leaves. */
#include "client/lib/client.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/map.h"
#include "client/lib/transport.h"
#include "proto/envelope.h"

/* How long after a deadline the daemon's own answer may still come. */
#define DEADLINE_SLACK GB_SECOND
/* A connection that was quiet for this long is checked before a request is trusted to it. */
#define QUIET (1 * GB_MS)
#define LARGEST_HELD_BACK (256 * GB_KIB)
#define FEWEST_WORTH_A_WRITE 16

/* The id of a request whose reply nobody waits for. */
#define UNHEEDED_ID 0

typedef struct waiter {
    gb_list link;
    const gb_call *call; /* NULL waits for any announced call */
    pthread_cond_t turn;
} waiter;

struct gb_client {
    pthread_mutex_t lock;
    unsigned generation; /* of the process that made it */
    gb_connect_options options;
    gb_arena texts;            /* of the options */
    gb_connection *connection; /* NULL between a loss and the next call */
    uint64_t last_heard;
    _Atomic uint64_t message_limit; /* 0 until it is known */
    int epoll;
    int interrupt; /* an eventfd in `epoll`, for when another thread ends the reader's call */
    bool has_reader, interrupted;
    gb_list waiters;

    uint32_t last_id;
    uint64_t stray_replies;
    gb_map in_flight; /* by id */
    gb_list calls, announced;
    size_t call_count, held_back; /* of `calls`, and of those started since the last write */
    int poll_fd, poll_event; /* made by gb_poll_fd; the event is set while `announced` has calls */
};

/* Counts the forks that led to this process. Asking for its id would cost a system call a check. */
static unsigned generation;

static void count_fork(void)
{
    generation++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

static unsigned current_generation(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return generation;
}

static void answer(gb_client *client, gb_call *call)
{
    call->answered = true;
    if (call->announced) {
        if (client->poll_event >= 0 && gb_list_empty(&client->announced))
            eventfd_write(client->poll_event, 1);
        gb_list_append(&client->announced, &call->announce_link);
    }
    gb_list_each (each, &client->waiters, waiter, link)
        if (each->call == call || (!each->call && call->announced))
            pthread_cond_signal(&each->turn);
    if (client->has_reader && !client->interrupted) {
        client->interrupted = true;
        eventfd_write(client->interrupt, 1);
    }
}

static void withdraw_announcement(gb_client *client, gb_call *call)
{
    if (!gb_list_linked(&call->announce_link))
        return;
    gb_list_remove(&call->announce_link);
    if (client->poll_event >= 0 && gb_list_empty(&client->announced))
        eventfd_read(client->poll_event, &(eventfd_t){0});
}

/* A call that is answered without a reply reports that memory ran out. */
static void answer_with_error(gb_client *client, gb_call *call, const gb_error *err)
{
    call->reply = gb_wire_new(&call->arena, &pb__reply__descriptor);
    if (call->reply)
        call->reply->error = gb_error_to_wire(&call->arena, err, NULL);
    answer(client, call);
}

static void lose_connection(gb_client *client)
{
    client->connection->transport->close(client->connection, false);
    client->connection = NULL;
    gb_map_free(&client->in_flight);
    client->message_limit = 0;
    gb_error err;
    gb_error_format(&err, GB_UNAVAILABLE, true, "the connection to the daemon was lost");
    gb_list_each (call, &client->calls, gb_call, link) {
        err.retryable = !call->unrepeatable;
        if (!call->answered)
            answer_with_error(client, call, &err);
    }
}

static gb_status take_data(gb_call *call, gb_error *err)
{
    ProtobufCBinaryData got = call->reply->read_buffer->data;
    call->reply->read_buffer->data = (ProtobufCBinaryData){0};
    if (got.len != call->read_to.iov_len)
        return gb_fail(err, GB_INTERNAL, "the daemon answered a read with the wrong size");
    if (got.len)
        memcpy(call->read_to.iov_base, got.data, got.len);
    return GB_OK;
}

static void take_reply(gb_client *client, uint32_t id, const uint8_t *body, size_t size)
{
    gb_call *call = gb_map_take(&client->in_flight, id);
    if (!call) {
        client->stray_replies += id != UNHEEDED_ID;
        return;
    }
    gb_error err;
    gb_status status = gb_reply_unpack(&call->arena, (gb_bytes){body, size}, &call->reply, &err);
    if (status == GB_OK && !call->reply->error &&
        (int)call->reply->method_case != (int)call->method)
        status = gb_fail(&err, GB_INTERNAL, "the daemon answered another method than was called");
    if (status == GB_OK && call->reply->method_case == PB__REPLY__METHOD_READ_BUFFER)
        status = take_data(call, &err);
    if (status == GB_OK)
        answer(client, call);
    else
        answer_with_error(client, call, &err);
}

static bool take_replies(gb_client *client)
{
    gb_inbox *in = &client->connection->in;
    for (;;) {
        gb_frame frame;
        gb_frame_state state = gb_frame_parse(client->connection->framing, gb_inbox_data(in),
                                              gb_inbox_size(in), &frame);
        if (state != GB_FRAME_PARSED)
            return state == GB_FRAME_INCOMPLETE;
        size_t size = gb_add_saturating(frame.header_size, frame.body_size);
        if (!gb_inbox_has(in, size))
            return true;
        take_reply(client, gb_route_id(&frame.route), gb_inbox_data(in) + frame.header_size,
                   frame.body_size);
        gb_inbox_consume(in, size);
    }
}

static void flush(gb_client *client)
{
    gb_connection *connection = client->connection;
    client->held_back = 0;
    if (connection && connection->out.size && !connection->transport->send(connection))
        lose_connection(client);
}

static void receive(gb_client *client)
{
    gb_connection *connection = client->connection;
    if (!connection)
        return;
    client->last_heard = gb_now();
    if (!connection->transport->receive(connection) || !take_replies(client) ||
        !connection->transport->listen(connection))
        lose_connection(client);
    flush(client);
}

static void read_until(gb_client *client, uint64_t deadline)
{
    client->has_reader = true;
    pthread_mutex_unlock(&client->lock);
    bool ready = gb_await_events(client->epoll, deadline);
    pthread_mutex_lock(&client->lock);
    client->has_reader = false;
    if (client->interrupted)
        eventfd_read(client->interrupt, &(eventfd_t){0});
    client->interrupted = false;
    if (ready)
        receive(client);
}

static void sleep_until(gb_client *client, const gb_call *call, uint64_t deadline)
{
    waiter self = {.call = call, .turn = PTHREAD_COND_INITIALIZER};
    struct timespec when = {(time_t)(deadline / GB_SECOND), (long)(deadline % GB_SECOND)};
    gb_list_append(&client->waiters, &self.link);
    pthread_cond_clockwait(&self.turn, &client->lock, CLOCK_MONOTONIC, &when);
    gb_list_remove(&self.link);
    pthread_cond_destroy(&self.turn);
}

static bool is_satisfied(const gb_client *client, const gb_call *call)
{
    return call ? call->answered : !gb_list_empty(&client->announced);
}

/* Waits, with the lock held, for a call or with NULL for any announced one. */
static void await(gb_client *client, const gb_call *call, uint64_t deadline)
{
    if (is_satisfied(client, call))
        return;
    flush(client);
    while (!is_satisfied(client, call)) {
        if (client->has_reader)
            sleep_until(client, call, deadline);
        else
            read_until(client, deadline);
        if (deadline != GB_NEVER && gb_now() >= deadline)
            break;
    }
    waiter *heir = gb_list_first(&client->waiters, waiter, link);
    if (heir && !client->has_reader)
        pthread_cond_signal(&heir->turn);
}

static bool is_forked(const gb_client *client)
{
    return client->generation != generation;
}

static gb_status refuse_forked(gb_error *err)
{
    return gb_fail(err, GB_FAILED_PRECONDITION,
                   "a client cannot be used after fork(); connect again in the child");
}

static uint64_t deadline_after(uint64_t timeout_us)
{
    if (timeout_us == GB_FOREVER)
        return GB_NEVER;
    return gb_add_saturating(gb_now(), gb_multiply_saturating(timeout_us, GB_US));
}

static gb_status ensure_connection(gb_client *client, gb_error *err)
{
    if (!client->in_flight.count && gb_now() - client->last_heard > QUIET)
        receive(client);
    return client->connection ? GB_OK
                              : gb_dial(&client->options, client->epoll, &client->connection, err);
}

/* A caller that keeps a window of calls in flight would otherwise take turns with the daemon. With
 * half of the window on its way, both work at once. */
static bool may_hold_back(const gb_client *client)
{
    return !client->connection->tail.size && client->connection->out.size <= LARGEST_HELD_BACK &&
           client->held_back < GB_MAX(client->call_count / 2, FEWEST_WORTH_A_WRITE);
}

static gb_status start_locked(gb_client *client, gb_call *call, Pb__Request *request, bool more,
                              gb_error *err)
{
    GB_TRY(ensure_connection(client, err));
    do
        client->last_id = client->last_id % INT32_MAX + 1;
    while (gb_map_get(&client->in_flight, client->last_id));
    request->id = client->last_id;
    GB_TRY(gb_connection_enqueue(client->connection, request,
                                 client->connection->transport->carries_fds ? call->fd : -1, err));
    call->id = client->last_id;
    if (!gb_map_put(&client->in_flight, call->id, call)) {
        lose_connection(client); /* the only way to take the request back */
        return gb_out_of_memory(err);
    }
    gb_list_append(&client->calls, &call->link);
    client->call_count++;
    client->held_back++;
    if (!more || !may_hold_back(client))
        flush(client);
    return GB_OK;
}

gb_call *gb_call_new(gb_client *client)
{
    gb_call *call = malloc(sizeof *call);
    if (call)
        *call = (gb_call){.client = client, .fd = -1};
    return call;
}

gb_status gb_call_start(gb_call *call, Pb__Request *request, bool more, gb_error *err)
{
    gb_client *client = call->client;
    if (!client)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the client is NULL");
    if (is_forked(client))
        return refuse_forked(err);
    if (!request->timeout_us)
        request->timeout_us = client->options.timeout_us;
    call->method = request->method_case;
    call->give_up = request->timeout_us
                        ? gb_add_saturating(deadline_after(request->timeout_us), DEADLINE_SLACK)
                        : GB_NEVER;
    pthread_mutex_lock(&client->lock);
    gb_status status = start_locked(client, call, request, more, err);
    pthread_mutex_unlock(&client->lock);
    return status;
}

bool gb_wait(gb_call *call, uint64_t timeout_us)
{
    gb_client *client = call->client;
    if (is_forked(client))
        return true; /* and gb_finish says why */
    pthread_mutex_lock(&client->lock);
    await(client, call, GB_MIN(deadline_after(timeout_us), call->give_up));
    if (!call->answered && gb_now() >= call->give_up) {
        gb_error err;
        gb_error_format(&err, GB_DEADLINE_EXCEEDED, false, "the daemon did not answer in time");
        gb_map_take(&client->in_flight, call->id);
        answer_with_error(client, call, &err);
    }
    bool answered = call->answered;
    pthread_mutex_unlock(&client->lock);
    return answered;
}

gb_status gb_call_complete(gb_call *call, gb_error *err)
{
    if (is_forked(call->client))
        return refuse_forked(err);
    gb_wait(call, GB_FOREVER);
    return call->reply ? gb_error_from_wire(call->reply->error, err) : gb_out_of_memory(err);
}

gb_call *gb_next_answered(gb_client *client, uint64_t timeout_us)
{
    if (is_forked(client))
        return NULL;
    pthread_mutex_lock(&client->lock);
    await(client, NULL, deadline_after(timeout_us));
    gb_call *call = gb_list_first(&client->announced, gb_call, announce_link);
    if (call)
        withdraw_announcement(client, call);
    pthread_mutex_unlock(&client->lock);
    return call;
}

uint64_t gb_client_stray_replies(const gb_client *client)
{
    return client->stray_replies;
}

void *gb_call_context(const gb_call *call)
{
    return call->context;
}

void gb_notify(gb_client *client, const Pb__Request *request)
{
    if (is_forked(client))
        return;
    pthread_mutex_lock(&client->lock);
    if (client->connection && gb_connection_enqueue(client->connection, request, -1, NULL) == GB_OK)
        flush(client);
    pthread_mutex_unlock(&client->lock);
}

void gb_cancel(gb_call *call)
{
    Pb__CancelRequest cancel = PB__CANCEL_REQUEST__INIT;
    cancel.id = call->id;
    gb_notify(call->client, &GB_REQUEST(CANCEL, cancel, &cancel));
}

bool gb_client_shares_memory(gb_client *client)
{
    if (!client || is_forked(client))
        return false;
    pthread_mutex_lock(&client->lock);
    bool shares =
        ensure_connection(client, NULL) == GB_OK && client->connection->transport->carries_fds;
    pthread_mutex_unlock(&client->lock);
    return shares;
}

void gb_call_free(gb_call *call)
{
    if (!call)
        return;
    gb_client *client = call->client;
    if (call->id) {
        /* In a child of fork() there is one thread, and another may have died holding the lock. */
        bool shared = !is_forked(client);
        if (shared) {
            pthread_mutex_lock(&client->lock);
            withdraw_announcement(client, call);
        }
        if (!call->answered)
            gb_map_take(&client->in_flight, call->id);
        client->call_count -= gb_list_linked(&call->link);
        gb_list_remove(&call->link);
        if (shared)
            pthread_mutex_unlock(&client->lock);
    }
    gb_arena_free(&call->arena);
    free(call);
}

gb_status gb_client_message_limit(gb_client *client, uint64_t *limit, gb_error *err)
{
    if (client && (*limit = client->message_limit))
        return GB_OK;
    Pb__GetStatusRequest get = PB__GET_STATUS_REQUEST__INIT;
    gb_arena arena = {0};
    Pb__Reply *reply;
    gb_status status =
        gb_exchange(client, &GB_REQUEST(GET_STATUS, get_status, &get), &arena, &reply, err);
    if (status == GB_OK && client && reply)
        client->message_limit = *limit =
            GB_MAX(reply->get_status->message_limit_bytes, GB_SMALLEST_MESSAGE_LIMIT);
    gb_arena_free(&arena);
    return status;
}

static bool watch(int epoll, int fd)
{
    return fd >= 0 &&
           epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int gb_poll_fd(gb_client *client)
{
    if (is_forked(client))
        return -1;
    pthread_mutex_lock(&client->lock);
    if (client->poll_fd < 0) {
        client->poll_fd = epoll_create1(EPOLL_CLOEXEC);
        client->poll_event =
            eventfd(!gb_list_empty(&client->announced), EFD_CLOEXEC | EFD_NONBLOCK);
        if (!watch(client->poll_fd, client->poll_event) || !watch(client->poll_fd, client->epoll)) {
            close_fd(&client->poll_fd);
            close_fd(&client->poll_event);
        }
    }
    int fd = client->poll_fd;
    pthread_mutex_unlock(&client->lock);
    return fd;
}

static gb_status open_client(gb_client *client, const gb_connect_options *options, gb_error *err)
{
    GB_TRY(gb_options_read(&client->options, sizeof client->options, options, err));
    GB_TRY(gb_dial_prepare(&client->options, &client->texts, err));
    client->epoll = epoll_create1(EPOLL_CLOEXEC);
    client->interrupt = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!watch(client->epoll, client->interrupt))
        return gb_fail(err, GB_RESOURCE_EXHAUSTED, "cannot open a descriptor: %s", strerror(errno));
    return gb_dial(&client->options, client->epoll, &client->connection, err);
}

gb_status gb_connect_with(const gb_connect_options *options, gb_client **out, gb_error *err)
{
    gb_client *client = *out = malloc(sizeof *client);
    if (!client)
        return gb_out_of_memory(err);
    *client = (gb_client){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .generation = current_generation(),
                          .epoll = -1,
                          .interrupt = -1,
                          .poll_fd = -1,
                          .poll_event = -1};
    gb_list_init(&client->waiters);
    gb_list_init(&client->calls);
    gb_list_init(&client->announced);
    gb_status status = open_client(client, options, err);
    if (status != GB_OK) {
        gb_disconnect(client);
        *out = NULL;
    }
    return status;
}

gb_status gb_connect(const char *url, gb_client **client, gb_error *err)
{
    return gb_connect_with(&(gb_connect_options){sizeof(gb_connect_options), .url = url}, client,
                           err);
}

void gb_disconnect(gb_client *client)
{
    if (!client)
        return;
    gb_list_each (call, &client->calls, gb_call, link)
        gb_call_free(call);
    if (client->connection)
        client->connection->transport->close(client->connection, is_forked(client));
    close_fd(&client->poll_fd);
    close_fd(&client->poll_event);
    close_fd(&client->interrupt);
    close_fd(&client->epoll);
    gb_map_free(&client->in_flight);
    gb_arena_free(&client->texts);
    free(client);
}
