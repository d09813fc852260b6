/* One request at a time: the parser pauses from the end of a request until its response has left.
 * The link is read meanwhile all the same, so that a client that hangs up cancels its job. */
#include "daemon/web/http.h"

#include <http_parser.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "daemon/door/connection.h"
#include "daemon/web/guest.h"
#include "daemon/web/rest.h"

/* After a refusal the rest of the request is read and dropped, or closing would reset the
 * connection, and the client lose the response. */
#define TIME_TO_HEAR_REFUSAL (2 * GB_SECOND)
#define MOST_READ_AHEAD (64 * GB_KIB)
#define IDLE_TIMEOUT (600 * GB_SECOND)

typedef enum state {
    IDLE,
    RECEIVING,
    SERVING,
    SENDING,
    REFUSING,
} state;

/* The parser hands over text in pieces. What does not fit is cut off. */
typedef struct text {
    size_t size;
    char data[GBD_LONGEST_TOKEN + 32];
} text;

typedef struct http {
    gbd_connection connection;
    gbd_guest guest;
    gbd_link *link;
    http_parser parser;
    state state;
    bool is_reading, keeps_alive, is_draining;
    uint64_t outbox_charge;
    gbd_client *payer;
    gbd_task turn;
    gbd_timer timeout;

    struct head {
        text url, name, value, authorization;
        bool has_value, expects_continue, is_encoded;
    } head;
    bool has_errand;
    gbd_rest rest;
} http;

static void take_turn(gbd_task *task);

static void close_http(gbd_connection *connection)
{
    static const gb_error GONE = {.code = GB_CANCELLED, .message = "the client has gone"};
    http *h = GB_OWNER(connection, http, connection);
    if (!h->link)
        return;
    gbd_link_close(h->link);
    h->link = NULL;
    gbd_timer_stop(&h->timeout);
    gbd_defer(&h->turn, take_turn);
    if (h->state == SERVING)
        gbd_errand_abandon(&h->rest.errand, &GONE);
}

static void on_timeout(gbd_timer *timer)
{
    close_http(&GB_OWNER(timer, http, timeout)->connection);
}

static void enter(http *h, state next, uint64_t timeout)
{
    h->state = next;
    gbd_timer_set(&h->timeout, gb_add_saturating(gb_now(), timeout), on_timeout);
}

static void end_errand(http *h)
{
    if (h->has_errand)
        gbd_errand_close(&h->rest.errand);
    h->has_errand = false;
}

static void charge_outbox(http *h, uint64_t size)
{
    if (h->payer)
        gbd_client_charge(h->payer, (gbd_usage){0, size - h->outbox_charge});
    h->outbox_charge = h->payer ? size : 0;
}

static bool queue(http *h, const void *data, size_t size)
{
    uint8_t *room = size ? gb_outbox_reserve(&h->link->out, size) : NULL;
    if (room)
        memcpy(room, data, size);
    gbd_link_flush(h->link);
    return room || !size;
}

static void respond(http *h, int status)
{
    const gbd_rest *rest = &h->rest;
    const gb_vec *body = &rest->errand.encoded;
    char extra[80] = "";
    char head[400];
    if (rest->answer_json_size)
        snprintf(extra, sizeof extra, "Inference-Header-Content-Length: %zu\r\n",
                 rest->answer_json_size);
    h->keeps_alive &= !h->is_draining;
    int size = snprintf(
        head, sizeof head,
        "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s%sConnection: %s\r\n\r\n",
        status, status == 499 ? "Cancelled" : http_status_str((enum http_status)status),
        rest->content_type, body->size, extra, status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
        h->keeps_alive ? "keep-alive" : "close");
    h->keeps_alive &= queue(h, head, (size_t)size) &&
                      (h->parser.method == HTTP_HEAD || queue(h, body->data, body->size));
}

static void on_done(gbd_errand *e)
{
    http *h = GB_OWNER(e, http, rest.errand);
    h->state = SENDING;
    if (h->link) {
        respond(h, e->outcome.code != GB_OK ? gbd_rest_explain(&h->rest, &e->outcome)
                   : h->rest.is_negative    ? 503
                                            : 200);
        enter(h, SENDING, gbd_settings->limits.stall);
        h->payer = e->call.session->client;
        charge_outbox(h, h->link->out.size);
    }
    end_errand(h);
    gbd_defer(&h->turn, take_turn);
}

static void begin_errand(http *h)
{
    static const gbd_errand_door DOOR = {gbd_rest_decode, gbd_rest_encode, on_done};
    end_errand(h);
    h->rest = (gbd_rest){0};
    gbd_errand_init(&h->rest.errand, &DOOR);
    h->has_errand = true;
}

/* Returns what stops the parser. */
static int refuse(http *h, const gb_error *err)
{
    if (!h->has_errand)
        begin_errand(h);
    h->keeps_alive = false;
    respond(h, gbd_rest_explain(&h->rest, err));
    end_errand(h);
    enter(h, REFUSING, TIME_TO_HEAR_REFUSAL);
    return -1;
}

static void append(text *to, const char *piece, size_t size)
{
    size = GB_MIN(size, sizeof to->data - 1 - to->size);
    memcpy(to->data + to->size, piece, size);
    to->data[to->size += size] = '\0';
}

static int on_begin(http_parser *parser)
{
    http *h = GB_OWNER(parser, http, parser);
    h->head = (struct head){0};
    begin_errand(h);
    enter(h, RECEIVING, gbd_settings->limits.stall);
    return 0;
}

static int on_url(http_parser *parser, const char *piece, size_t size)
{
    append(&GB_OWNER(parser, http, parser)->head.url, piece, size);
    return 0;
}

static void end_header(http *h)
{
    struct head *head = &h->head;
    const char *name = head->name.data;
    if (strcasecmp(name, "authorization") == 0)
        head->authorization = head->value;
    else if (strcasecmp(name, "inference-header-content-length") == 0 &&
             gb_parse_count(head->value.data, &h->rest.json_size, NULL) != GB_OK)
        h->rest.json_size = UINT64_MAX;
    head->expects_continue |= strcasecmp(name, "expect") == 0;
    head->is_encoded |=
        strcasecmp(name, "content-encoding") == 0 && strcasecmp(head->value.data, "identity") != 0;
    head->name.size = head->value.size = 0;
    head->name.data[0] = head->value.data[0] = '\0';
    head->has_value = false;
}

static int on_name(http_parser *parser, const char *piece, size_t size)
{
    http *h = GB_OWNER(parser, http, parser);
    if (h->head.has_value)
        end_header(h);
    append(&h->head.name, piece, size);
    return 0;
}

static int on_value(http_parser *parser, const char *piece, size_t size)
{
    struct head *head = &GB_OWNER(parser, http, parser)->head;
    head->has_value = true;
    append(&head->value, piece, size);
    return 0;
}

static gb_status admit(http *h, gb_error *err)
{
    gbd_errand *e = &h->rest.errand;
    const gbd_arrival *arrival = &h->guest.arrival;
    unsigned method = h->parser.method;
    char *path = h->head.url.data;
    path[strcspn(path, "?")] = '\0';
    if (method != HTTP_GET && method != HTTP_HEAD && method != HTTP_POST)
        return gb_fail(err, GB_UNIMPLEMENTED, "the methods are GET, HEAD and POST");
    GB_TRY(gbd_rest_route(&h->rest, method == HTTP_POST, path, err));
    e->procedure.is_open |=
        h->rest.is_metrics && (arrival->on_loopback || arrival->highest_role == GBD_ROLE_NONE);
    e->call.session = gbd_guest_lobby(&h->guest);
    if (!e->procedure.is_open)
        GB_TRY(gbd_guest_session(&h->guest,
                                 (gb_bytes){h->head.authorization.data, h->head.authorization.size},
                                 &e->call.session, err));
    if (h->head.is_encoded)
        return gb_fail(err, GB_INVALID_ARGUMENT, "this daemon takes no compressed bodies");
    return gbd_errand_admit(
        e, h->parser.content_length == UINT64_MAX ? 0 : h->parser.content_length, err);
}

static int on_head(http_parser *parser)
{
    static const char CONTINUE[] = "HTTP/1.1 100 Continue\r\n\r\n";
    http *h = GB_OWNER(parser, http, parser);
    gb_error err;
    end_header(h);
    if (admit(h, &err) != GB_OK)
        return refuse(h, &err);
    if (h->head.expects_continue)
        queue(h, CONTINUE, sizeof CONTINUE - 1);
    parser->upgrade = 0; /* an offer of HTTP/2 is passed over */
    return 0;
}

static int on_body(http_parser *parser, const char *piece, size_t size)
{
    http *h = GB_OWNER(parser, http, parser);
    gbd_errand *e = &h->rest.errand;
    gb_error err;
    if (gbd_errand_admit(e, e->body.size + size, &err) != GB_OK)
        return refuse(h, &err);
    gb_vec_append(&e->body, piece, size);
    enter(h, RECEIVING, gbd_settings->limits.stall);
    return 0;
}

static int on_end(http_parser *parser)
{
    http *h = GB_OWNER(parser, http, parser);
    h->keeps_alive = http_should_keep_alive(parser);
    http_parser_pause(parser, 1);
    enter(h, SERVING, GB_NEVER);
    gbd_errand_start(&h->rest.errand);
    return 0;
}

static void parse(http *h)
{
    static const http_parser_settings CALLBACKS = {.on_message_begin = on_begin,
                                                   .on_url = on_url,
                                                   .on_header_field = on_name,
                                                   .on_header_value = on_value,
                                                   .on_body = on_body,
                                                   .on_headers_complete = on_head,
                                                   .on_message_complete = on_end};
    gb_inbox *in = &h->link->in;
    gb_inbox_consume(in, http_parser_execute(&h->parser, &CALLBACKS,
                                             (const char *)gb_inbox_data(in), gb_inbox_size(in)));
    enum http_errno problem = HTTP_PARSER_ERRNO(&h->parser);
    if (problem != HPE_OK && h->state <= RECEIVING) {
        gb_error err;
        gb_error_format(&err, GB_INVALID_ARGUMENT, false, "this is not HTTP/1.1: %s",
                        http_errno_description(problem));
        refuse(h, &err);
    }
}

static void await_request(http *h)
{
    http_parser_init(&h->parser, HTTP_REQUEST);
    enter(h, IDLE, h->guest.is_known ? IDLE_TIMEOUT : gbd_settings->limits.stall);
}

static void take_turn(gbd_task *task)
{
    http *h = GB_OWNER(task, http, turn);
    if (!h->link && h->state != SERVING) {
        end_errand(h);
        charge_outbox(h, 0);
        gbd_guest_close(&h->guest);
        gb_list_remove(&h->connection.link);
        free(h);
        return;
    }
    if (h->link && h->state == SENDING && !h->link->out.size) {
        charge_outbox(h, 0);
        await_request(h);
        if (!h->keeps_alive || h->is_draining)
            close_http(&h->connection);
    }
    if (!h->link)
        return;
    if (h->state <= RECEIVING && gb_inbox_size(&h->link->in))
        parse(h);
    if (h->state == REFUSING)
        gb_inbox_consume(&h->link->in, gb_inbox_size(&h->link->in));
    if (!h->is_reading && gb_inbox_size(&h->link->in) < MOST_READ_AHEAD) {
        h->is_reading = true;
        gbd_link_read(h->link);
    }
}

static void on_read(void *owner)
{
    http *h = owner;
    h->is_reading = false;
    gbd_defer(&h->turn, take_turn);
}

static void on_written(void *owner)
{
    http *h = owner;
    if (h->state == SENDING)
        enter(h, SENDING, gbd_settings->limits.stall);
    gbd_defer(&h->turn, take_turn);
}

static void on_lost(void *owner)
{
    close_http(&((http *)owner)->connection);
}

static void drain(gbd_connection *connection)
{
    GB_OWNER(connection, http, connection)->is_draining = true;
}

static bool is_quiet(gbd_connection *connection)
{
    const http *h = GB_OWNER(connection, http, connection);
    return h->state == IDLE || (h->state == REFUSING && !(h->link && h->link->out.size));
}

static void abandon(gbd_connection *connection, const gb_error *why)
{
    http *h = GB_OWNER(connection, http, connection);
    if (h->state == SERVING)
        gbd_errand_abandon(&h->rest.errand, why);
}

void gbd_http_open(gbd_link *link, gbd_arrival arrival)
{
    static const gbd_link_events EVENTS = {on_read, on_written, on_lost};
    static const gbd_connection_kind KIND = {drain, is_quiet, abandon, close_http};
    gb_error err;
    http *h = link ? calloc(1, sizeof *h) : NULL;
    if ((h ? gbd_guest_open(&h->guest, arrival, &err) : gb_out_of_memory(&err)) != GB_OK) {
        gbd_connection_refused(&err);
        gbd_link_close(link);
        free(h);
        return;
    }
    h->link = link;
    link->events = &EVENTS;
    link->owner = h;
    gbd_connection_enlist(&h->connection, &KIND);
    await_request(h);
    gbd_defer(&h->turn, take_turn);
}
