/* Requests start in the order they arrive. While a large one is decoded on another thread, or while
 * too many replies lie unread, the peer reads nothing, which holds up nobody else.
 *
 * A peer that is closed lingers until its last exchange is over. */
#include "daemon/door/peer.h"

#include <stdalign.h>
#include <stdlib.h>

#include "base/spares.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/door/connection.h"
#include "daemon/door/resend.h"
#include "daemon/rpc/call.h"
#include "proto/envelope.h"

/* An inbox or outbox above this size counts against the client's memory. */
#define FREE_OF_CHARGE (512 * GB_KIB)
#define LARGEST_FROM_A_STRANGER (64 * GB_KIB)

typedef struct peer {
    gbd_connection connection;
    gbd_link *link;
    const gb_framing *framing;
    gbd_session session;
    gbd_resend_filter resends;
    unsigned exchanges;
    bool greeted, reading, decoding, closed;
    uint64_t to_skip; /* the rest of a refused message */
    uint64_t inbox_charge, outbox_charge;
    gbd_timer stall;
    gbd_task resume;

    bool is_remote;
    gbd_arrival arrival;
    char *token;        /* checked anew for each call, since a reload may take it away */
    gbd_timer stranger; /* until it has shown one that it needs */
} peer;

typedef struct exchange {
    gbd_call call;
    peer *peer;
    gb_frame frame;
    gbd_chore chore;
    const uint8_t *body;
    gb_error *refusal;
    gb_chunk *encoded;
    /* Enough for the call of a small job, which then takes one allocation. */
    alignas(max_align_t) char request_room[1024], reply_room[1024];
} exchange;

static gb_spares exchanges = {sizeof(exchange)};

static void resume(gbd_task *task);

static void set_charge(peer *p, uint64_t *charge, uint64_t size)
{
    uint64_t due = size > FREE_OF_CHARGE ? size : 0;
    if (due != *charge)
        gbd_client_charge(p->session.client, (gbd_usage){0, due - *charge});
    *charge = due;
}

static void close_peer(peer *p, const char *reason)
{
    static const gb_error GONE = {.code = GB_CANCELLED, .message = "the client has gone"};
    if (p->closed)
        return;
    if (reason)
        gbd_log(GBD_INFO, "closing a connection of %s: %s", p->session.client->principal->name,
                reason);
    p->closed = true;
    gbd_timer_stop(&p->stall);
    gbd_timer_stop(&p->stranger);
    gbd_defer(&p->resume, resume);
    gbd_session_abandon(&p->session, &GONE);
    if (!p->decoding) { /* else another thread is reading the inbox */
        gbd_link_close(p->link);
        p->link = NULL;
    }
}

static void reap(peer *p)
{
    if (p->exchanges)
        return;
    gbd_link_close(p->link);
    set_charge(p, &p->inbox_charge, 0);
    set_charge(p, &p->outbox_charge, 0);
    gbd_session_close(&p->session);
    gbd_resend_free(&p->resends);
    gb_list_remove(&p->connection.link);
    free(p->token);
    free(p);
}

static void end_exchange(exchange *x)
{
    peer *p = x->peer;
    gbd_resend_end(&p->resends, &x->frame.route);
    gbd_call_close(&x->call);
    gb_spares_put(&exchanges, x);
    if (--p->exchanges == 0 && p->closed)
        gbd_defer(&p->resume, resume);
}

static void encode_into(const exchange *x, size_t size, uint8_t *to)
{
    gb_reply_pack(&x->call.reply, gb_frame_put_header(x->peer->framing, &x->frame.route, size, to),
                  size);
}

static void queued(exchange *x, bool fitted)
{
    peer *p = x->peer;
    end_exchange(x);
    if (!fitted) {
        close_peer(p, "there is no memory for its reply");
    } else if (!p->closed) {
        set_charge(p, &p->outbox_charge, p->link->out.size);
        gbd_link_flush(p->link);
    }
}

static void encode_large(gbd_chore *chore)
{
    exchange *x = GB_OWNER(chore, exchange, chore);
    size_t size = gb_reply_size(&x->call.reply);
    x->encoded = gb_chunk_new(gb_frame_header_size(x->peer->framing, &x->frame.route) + size);
    if (x->encoded)
        encode_into(x, size, x->encoded->data);
}

static void queue_large(gbd_chore *chore)
{
    exchange *x = GB_OWNER(chore, exchange, chore);
    bool fitted = x->encoded;
    if (fitted && !x->peer->closed)
        gb_outbox_push(&x->peer->link->out, x->encoded);
    else
        free(x->encoded);
    queued(x, fitted);
}

static void respond(gbd_call *call)
{
    exchange *x = GB_OWNER(call, exchange, call);
    peer *p = x->peer;
    if (p->closed) {
        end_exchange(x);
    } else if (call->reply_bytes > call->encodes_at_once) {
        gbd_chore_start(&x->chore, call->reply_bytes, encode_large, queue_large);
    } else {
        size_t size = gb_reply_size(&call->reply);
        uint8_t *room = gb_outbox_reserve(&p->link->out,
                                          gb_frame_header_size(p->framing, &x->frame.route) + size);
        if (room)
            encode_into(x, size, room);
        queued(x, room);
    }
}

static exchange *begin_exchange(peer *p, const gb_frame *frame)
{
    exchange *x = gb_spares_take(&exchanges);
    if (!x || !gbd_resend_begin(&p->resends, &frame->route)) {
        gb_spares_put(&exchanges, x);
        close_peer(p, "there is no memory for its request");
        return NULL;
    }
    memset(x, 0, offsetof(exchange, request_room));
    x->call.session = &p->session;
    x->call.respond = respond;
    x->call.encodes_at_once = FREE_OF_CHARGE;
    x->call.fd = -1;
    x->call.request_arena = gb_arena_in(x->request_room, sizeof x->request_room);
    x->call.arena = gb_arena_in(x->reply_room, sizeof x->reply_room);
    x->peer = p;
    x->frame = *frame;
    p->exchanges++;
    return x;
}

static void decode(gbd_chore *chore)
{
    exchange *x = GB_OWNER(chore, exchange, chore);
    gb_error err;
    Pb__Request *request;
    if (gb_request_unpack(&x->call.request_arena, (gb_bytes){x->body, x->frame.body_size}, &request,
                          &err) != GB_OK)
        x->refusal = gb_arena_copy(&x->call.arena, &err, sizeof err);
    x->call.request = request;
    x->call.fleeting = x->frame.body_size <= GB_LARGEST_QUICK_MESSAGE;
}

/* A stranger has no call under way and owns nothing, so its session can start anew. */
static gb_status welcome(peer *p, const gbd_identity *identity, const char *token, gb_error *err)
{
    gbd_client *client;
    char *kept = strdup(token);
    if (!kept)
        return gb_out_of_memory(err);
    free(p->token);
    p->token = kept;
    GB_TRY(gbd_client_open(identity->principal, identity->role, &client, err));
    set_charge(p, &p->outbox_charge, 0);
    gbd_session_close(&p->session);
    gbd_session_init(&p->session, client);
    gbd_timer_stop(&p->stranger);
    return GB_OK;
}

static gb_status authenticate(peer *p, const char *token, gb_error *err)
{
    gbd_identity identity;
    gbd_client *client = p->session.client;
    token = *token || !p->token ? token : p->token;
    GB_TRY(gbd_arrival_identify(p->arrival, (gb_bytes){token, strlen(token)}, &identity, err));
    if (client->role == GBD_ROLE_NONE)
        return welcome(p, &identity, token, err);
    if (strcmp(identity.principal, client->principal->name) != 0)
        return gb_fail(err, GB_UNAUTHENTICATED, "this connection is %s's; open another",
                       client->principal->name);
    client->role = identity.role;
    return GB_OK;
}

static void start_call(gbd_chore *chore)
{
    exchange *x = GB_OWNER(chore, exchange, chore);
    peer *p = x->peer;
    const Pb__Request *request = x->call.request;
    gb_error err;
    p->decoding = false;
    if (request && request->method_case == PB__REQUEST__METHOD_CREATE_BUFFER &&
        request->create_buffer->shared)
        x->call.fd = gb_inbox_take_fd(&p->link->in);
    gb_inbox_consume(&p->link->in, x->frame.header_size + x->frame.body_size);
    set_charge(p, &p->inbox_charge, 0);
    gbd_defer(&p->resume, resume);
    if (p->closed)
        end_exchange(x);
    else if (request && p->is_remote && authenticate(p, request->token, &err) != GB_OK)
        gbd_call_refuse(&x->call, &err);
    else if (request)
        gbd_call_start(&x->call);
    else if (x->refusal)
        gbd_call_refuse(&x->call, x->refusal);
    else
        queued(x, false);
}

/* A message takes memory as it arrives, so it is judged by its header. */
static gb_status admit_message(peer *p, uint64_t size, gb_error *err)
{
    uint64_t limit = gbd_settings->limits.message;
    if (size > LARGEST_FROM_A_STRANGER && p->session.client->role == GBD_ROLE_NONE)
        return gb_fail(err, GB_UNAUTHENTICATED,
                       "this daemon needs a token, first in a request of at most %s",
                       gb_show_size(LARGEST_FROM_A_STRANGER).text);
    if (size > limit)
        return gb_fail(err, GB_RESOURCE_EXHAUSTED, "a message of %s is over the limit of %s",
                       gb_show_size(size).text, gb_show_size(limit).text);
    if (size > FREE_OF_CHARGE && !p->inbox_charge) {
        GB_TRY(gbd_client_check(p->session.client, (gbd_usage){0, size}, err));
        set_charge(p, &p->inbox_charge, size);
    }
    return GB_OK;
}

static void skip_message(peer *p, const gb_frame *frame)
{
    gb_inbox_consume(&p->link->in, frame->header_size);
    set_charge(p, &p->inbox_charge, 0);
    p->to_skip = frame->body_size;
}

/* Each `take` function says whether it took something, so that there may be more to take. */

static bool take_message(peer *p)
{
    gb_inbox *in = &p->link->in;
    gb_frame frame;
    gb_frame_state state = gb_frame_parse(p->framing, gb_inbox_data(in), gb_inbox_size(in), &frame);
    if (state == GB_FRAME_BROKEN)
        close_peer(p, "it sent bytes that are not a request's frame");
    if (state != GB_FRAME_PARSED)
        return false;
    if (gbd_resend_is_repeat(&p->resends, &frame.route)) {
        skip_message(p, &frame);
        return true;
    }
    gb_error err;
    bool admitted = admit_message(p, frame.body_size, &err) == GB_OK;
    if (admitted && !gb_inbox_has(in, frame.header_size + frame.body_size))
        return false;
    exchange *x = begin_exchange(p, &frame);
    if (x && admitted) {
        x->body = gb_inbox_data(in) + frame.header_size;
        p->decoding = true;
        gbd_chore_start(&x->chore, frame.body_size, decode, start_call);
    } else if (x) {
        skip_message(p, &frame);
        gbd_call_refuse(&x->call, &err);
    }
    return x;
}

static bool take_greeting(peer *p)
{
    gb_inbox *in = &p->link->in;
    if (!gb_inbox_has(in, GB_GREETING_SIZE))
        return false;
    p->greeted = memcmp(gb_inbox_data(in), p->framing->client_greeting, GB_GREETING_SIZE) == 0;
    gb_inbox_consume(in, GB_GREETING_SIZE);
    if (!p->greeted)
        close_peer(p, "it does not greet as a REQ socket does");
    return p->greeted;
}

static bool take_skipped(peer *p)
{
    size_t size = GB_MIN(p->to_skip, gb_inbox_size(&p->link->in));
    gb_inbox_consume(&p->link->in, size);
    p->to_skip -= size;
    return !p->to_skip;
}

static bool may_take(const peer *p)
{
    return !p->closed && !p->decoding && p->link &&
           p->link->out.size <= (p->session.client->role == GBD_ROLE_NONE
                                     ? LARGEST_FROM_A_STRANGER
                                     : gbd_settings->limits.unread_replies);
}

static void on_stall(gbd_timer *timer)
{
    close_peer(GB_OWNER(timer, peer, stall), "it stalled in the middle of a message");
}

static void take_all(peer *p)
{
    while (may_take(p) && (!p->greeted  ? take_greeting(p)
                           : p->to_skip ? take_skipped(p)
                                        : take_message(p)))
        continue;
    if (!may_take(p))
        return;
    gbd_undefer(&p->resume);
    if (!p->greeted || p->to_skip || gb_inbox_size(&p->link->in))
        gbd_timer_set(&p->stall, gb_now() + gbd_settings->limits.stall, on_stall);
    else
        gb_inbox_trim(&p->link->in);
    p->reading = true;
    gbd_link_read(p->link);
}

static void resume(gbd_task *task)
{
    peer *p = GB_OWNER(task, peer, resume);
    if (p->closed)
        reap(p);
    else if (!p->reading)
        take_all(p);
}

static void on_read(void *owner)
{
    peer *p = owner;
    p->reading = false;
    gbd_timer_stop(&p->stall);
    take_all(p);
}

static void on_written(void *owner)
{
    peer *p = owner;
    set_charge(p, &p->outbox_charge, p->link->out.size);
    if (!p->reading)
        gbd_defer(&p->resume, resume);
}

static void on_lost(void *owner)
{
    close_peer(owner, NULL);
}

static void on_still_a_stranger(gbd_timer *timer)
{
    close_peer(GB_OWNER(timer, peer, stranger), NULL);
}

static bool is_quiet(gbd_connection *connection)
{
    peer *p = GB_OWNER(connection, peer, connection);
    bool unwritten = !p->closed && p->link->out.size;
    if (unwritten)
        gbd_link_flush(p->link); /* which also takes note of a small write that has ended */
    return !p->exchanges && !unwritten;
}

static void abandon(gbd_connection *connection, const gb_error *why)
{
    gbd_session_abandon(&GB_OWNER(connection, peer, connection)->session, why);
}

static void close_connection(gbd_connection *connection)
{
    close_peer(GB_OWNER(connection, peer, connection), NULL);
}

void gbd_peer_open(gbd_link *link, const gb_framing *framing, const gbd_identity *identity,
                   const gbd_arrival *arrival)
{
    static const gbd_link_events EVENTS = {on_read, on_written, on_lost};
    static const gbd_connection_kind KIND = {NULL, is_quiet, abandon, close_connection};
    gb_error err;
    gbd_client *client;
    uint8_t *greeting = link ? gb_outbox_reserve(&link->out, GB_GREETING_SIZE) : NULL;
    peer *p = greeting ? calloc(1, sizeof *p) : NULL;
    if ((p ? gbd_client_open(identity->principal, identity->role, &client, &err)
           : gb_out_of_memory(&err)) != GB_OK) {
        gbd_connection_refused(&err);
        gbd_link_close(link);
        free(p);
        return;
    }
    p->link = link;
    p->framing = framing;
    p->resends.off = framing == &gb_framing_lane;
    p->is_remote = arrival;
    p->arrival = arrival ? *arrival : (gbd_arrival){0};
    if (identity->role == GBD_ROLE_NONE)
        gbd_timer_set(&p->stranger, gb_now() + gbd_settings->limits.stall, on_still_a_stranger);
    gbd_session_init(&p->session, client);
    gbd_connection_enlist(&p->connection, &KIND);
    link->events = &EVENTS;
    link->owner = p;
    memcpy(greeting, framing->daemon_greeting, GB_GREETING_SIZE);
    gbd_link_flush(link);
    take_all(p);
}
