#include "daemon/web/stream.h"

#include <stdlib.h>

#include "base/spares.h"
#include "base/text.h"
#include "daemon/web/services.h"

#define WATCH_INTERVAL (100 * GB_MS)

enum {
    PREFIX_SIZE = 5, /* a flag for compression, and a big-endian length */
    LONGEST_STATUS_MESSAGE = 4000,
};

struct gbd_stream {
    gb_list link;
    gbd_channel *channel;
    int32_t id;
    gbd_procedure procedure;
    gbd_session *session;
    uint64_t timeout_us;
    bool is_known, is_grpc;
    gb_vec authorization;

    uint8_t prefix[PREFIX_SIZE];
    size_t prefix_size, missing; /* of the message that is coming in */
    bool has_errand, is_busy;    /* it has been opened; it has been started */
    bool takes_no_more, has_ended, has_headers, is_closed;

    gb_outbox out;
    gb_vec question, answer; /* the latest, of a watch */
    gbd_timer watch;
    gb_status status;
    char *message; /* percent-encoded */
    bool is_retryable;

    gbd_errand errand;
};

static gb_spares streams = {sizeof(gbd_stream)};

/* nghttp2 copies the value, unless it is FIXED. */
#define HEADER(name, value, flags)                                                                 \
    {                                                                                              \
        gb_unconst(name), gb_unconst(value), sizeof(name) - 1, strlen(value),                      \
            NGHTTP2_NV_FLAG_NO_COPY_NAME | (flags)                                                 \
    }

#define FIXED NGHTTP2_NV_FLAG_NO_COPY_VALUE

static void account(gbd_stream *s, uint64_t added, uint64_t removed)
{
    s->channel->unsent += added - removed;
    gbd_client_charge(s->session->client, (gbd_usage){0, added - removed});
}

static void free_if_over(gbd_stream *s)
{
    if (!s->is_closed || s->is_busy)
        return;
    if (s->has_errand)
        gbd_errand_close(&s->errand);
    if (s->out.size)
        account(s, 0, s->out.size);
    gbd_timer_stop(&s->watch);
    gb_outbox_free(&s->out);
    gb_vec_free(&s->authorization);
    gb_vec_free(&s->question);
    gb_vec_free(&s->answer);
    gb_list_remove(&s->link);
    s->channel->stir(s->channel);
    free(s->message);
    gb_spares_put(&streams, s);
}

/* The headers of a response, and then its trailers. Returns how many of those there are. */
static size_t list_headers(const gbd_stream *s, nghttp2_nv all[6])
{
    static const char CODES[GB_UNAUTHENTICATED + 1][3] = {
        "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16"};
    const nghttp2_nv list[] = {
        HEADER(":status", "200", FIXED),
        HEADER("content-type", "application/grpc", FIXED),
        HEADER("grpc-status", CODES[s->status], FIXED),
        HEADER("grpc-message", s->message ? s->message : "", 0),
        HEADER("gpubridge-retryable", s->is_retryable ? "true" : "false", FIXED),
        HEADER("grpc-accept-encoding", "identity", FIXED),
    };
    memcpy(all, list, sizeof list);
    return s->status == GB_OK ? 1 : 4;
}

static ssize_t provide(nghttp2_session *session, int32_t id, uint8_t *to, size_t room,
                       uint32_t *flags, nghttp2_data_source *source, void *unused)
{
    (void)unused;
    gbd_stream *s = source->ptr;
    struct iovec part = {0};
    size_t size = gb_outbox_peek(&s->out, &part, 1) ? GB_MIN(part.iov_len, room) : 0;
    if (size) {
        memcpy(to, part.iov_base, size);
        gb_outbox_consume(&s->out, size);
        account(s, 0, size);
    }
    if (s->out.size || !s->has_ended)
        return size ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
    nghttp2_nv headers[6];
    size_t count = list_headers(s, headers);
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return nghttp2_submit_trailer(session, id, headers + 2, count) == 0
               ? (ssize_t)size
               : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static void send_more(gbd_stream *s)
{
    nghttp2_session *session = s->channel->session;
    nghttp2_nv headers[6];
    size_t trailers = list_headers(s, headers);
    bool only_trailers = s->has_ended && !s->out.size;
    if (s->has_headers)
        nghttp2_session_resume_data(session, s->id);
    else if (nghttp2_submit_response(session, s->id, headers, 2 + (only_trailers ? trailers : 0),
                                     only_trailers ? NULL
                                                   : &(nghttp2_data_provider){{.ptr = s}, provide}))
        nghttp2_submit_rst_stream(session, 0, s->id, NGHTTP2_INTERNAL_ERROR);
    s->has_headers = true;
    s->channel->stir(s->channel);
}

static void append_escaped(char *to, size_t *size, const char *text)
{
    for (; *text && *size + 4 < LONGEST_STATUS_MESSAGE; text++) {
        bool plain =
            *text >= ' ' && *text <= '~' && *text != '%' && (*text != ' ' || (*size && text[1]));
        *size += (size_t)snprintf(to + *size, 4, plain ? "%c" : "%%%02X", (unsigned char)*text);
    }
}

/* `err` is NULL for success, and `log` may be. */
static void end_call(gbd_stream *s, const gb_error *err, const char *log)
{
    if (s->has_ended || s->is_closed)
        return;
    s->has_ended = s->takes_no_more = true;
    gbd_timer_stop(&s->watch);
    if (err && (s->message = calloc(1, LONGEST_STATUS_MESSAGE))) {
        size_t size = 0;
        append_escaped(s->message, &size, err->message);
        append_escaped(s->message, &size, gb_text_is_set(log) ? "\n" : "");
        append_escaped(s->message, &size, log ? log : "");
    }
    s->status = err ? err->code : GB_OK;
    s->is_retryable = err && err->retryable;
    send_more(s);
}

static void refuse(gbd_stream *s, gb_status code, const char *message)
{
    gb_error err;
    gb_error_format(&err, code, code == GB_UNAVAILABLE || code == GB_RESOURCE_EXHAUSTED, "%s",
                    message);
    end_call(s, &err, NULL);
}

static gb_status decode(gbd_errand *e, gb_error *err)
{
    return gb_wire_unpack(&e->call.request_arena, e->procedure.input_type, e->body.data,
                          e->body.size, &e->input, err);
}

static gb_status encode(gbd_errand *e, gb_error *err)
{
    size_t size = protobuf_c_message_get_packed_size(e->output);
    gb_chunk *chunk = e->state = gb_chunk_new(PREFIX_SIZE + size);
    if (!chunk)
        return gb_out_of_memory(err);
    for (size_t i = 0; i < PREFIX_SIZE; i++)
        chunk->data[i] = (uint8_t)(i ? size >> 8 * (PREFIX_SIZE - 1 - i) : 0);
    protobuf_c_message_pack(e->output, chunk->data + PREFIX_SIZE);
    return GB_OK;
}

static void on_watch(gbd_timer *timer);

/* Takes the chunk. */
static void answer(gbd_stream *s, gb_chunk *chunk)
{
    bool watches = s->procedure.form == GBD_WATCH;
    bool is_news = !watches || s->answer.size != chunk->end ||
                   memcmp(s->answer.data, chunk->data, chunk->end) != 0;
    if (s->is_closed || s->has_ended || !is_news) {
        free(chunk);
    } else {
        if (watches) {
            gb_vec_clear(&s->answer);
            gb_vec_append(&s->answer, chunk->data, chunk->end);
        }
        account(s, chunk->end, 0);
        gb_outbox_push(&s->out, chunk);
        if (s->procedure.form == GBD_UNARY)
            end_call(s, NULL, NULL);
        else
            send_more(s);
    }
    if (watches && s->channel->is_draining)
        refuse(s, GB_UNAVAILABLE, "the daemon is shutting down");
    else if (watches && !s->has_ended)
        gbd_timer_set(&s->watch, gb_now() + WATCH_INTERVAL, on_watch);
}

static void on_done(gbd_errand *e)
{
    gbd_stream *s = GB_OWNER(e, gbd_stream, errand);
    if (e->outcome.code == GB_OK)
        answer(s, e->state);
    else
        end_call(s, &e->outcome, e->log);
    gbd_errand_close(e);
    s->has_errand = s->is_busy = false;
    free_if_over(s);
}

static void open_errand(gbd_stream *s)
{
    static const gbd_errand_door DOOR = {decode, encode, on_done};
    gbd_errand_init(&s->errand, &DOOR);
    s->errand.procedure = s->procedure;
    s->errand.call.session = s->session;
    s->errand.timeout_us = s->timeout_us;
    s->has_errand = true;
}

static void start_errand(gbd_stream *s)
{
    s->is_busy = true;
    gbd_errand_start(&s->errand);
}

static void on_watch(gbd_timer *timer)
{
    gbd_stream *s = GB_OWNER(timer, gbd_stream, watch);
    open_errand(s);
    gb_vec_append(&s->errand.body, s->question.data, s->question.size);
    start_errand(s);
}

gbd_stream *gbd_stream_open(gbd_channel *channel, int32_t id)
{
    gbd_stream *s = gb_spares_take(&streams);
    if (!s)
        return NULL;
    memset(s, 0, offsetof(gbd_stream, errand));
    s->channel = channel;
    s->id = id;
    gb_list_append(&channel->streams, &s->link);
    return s;
}

/* Up to eight digits and a unit. 0 for anything else. */
static uint64_t timeout_of(const char *text)
{
    static const uint64_t UNITS[] = {3600 * GB_SECOND, 60 * GB_SECOND, GB_SECOND, GB_MS, GB_US, 1};
    static const char LETTERS[] = "HMSmun";
    char *end;
    uint64_t count = strtoull(text, &end, 10);
    const char *unit = end > text && *end ? strchr(LETTERS, *end) : NULL;
    return unit ? gb_multiply_saturating(count, UNITS[unit - LETTERS]) / GB_US + 1 : 0;
}

static bool is(gb_bytes name, const char *text)
{
    return name.size == strlen(text) && memcmp(name.data, text, name.size) == 0;
}

/* nghttp2 ends each value with a NUL. */
void gbd_stream_header(gbd_stream *s, gb_bytes name, gb_bytes value)
{
    if (is(name, ":path"))
        s->is_known = gbd_procedure_find(value.data, &s->procedure);
    else if (is(name, "content-type"))
        s->is_grpc = gb_text_after(value.data, "application/grpc");
    else if (is(name, "grpc-timeout"))
        s->timeout_us = timeout_of(value.data);
    else if (is(name, "authorization") && !s->authorization.size)
        gb_vec_append(&s->authorization, value.data,
                      GB_MIN(value.size, 2 * (size_t)GBD_LONGEST_TOKEN));
}

void gbd_stream_begin(gbd_stream *s)
{
    gbd_guest *guest = &s->channel->guest;
    gb_error err;
    s->session = gbd_guest_lobby(guest);
    if (!s->is_grpc) {
        s->has_ended = s->takes_no_more = true;
        nghttp2_submit_response(s->channel->session, s->id,
                                &(nghttp2_nv)HEADER(":status", "415", FIXED), 1, NULL);
    } else if (!s->is_known) {
        refuse(s, GB_UNIMPLEMENTED, "this daemon has no such method");
    } else if (!s->procedure.is_open &&
               gbd_guest_session(guest, (gb_bytes){s->authorization.data, s->authorization.size},
                                 &s->session, &err)) {
        s->session = gbd_guest_lobby(guest);
        end_call(s, &err, NULL);
    }
}

static void begin_message(gbd_stream *s)
{
    gb_error err;
    for (size_t i = 1; i < PREFIX_SIZE; i++)
        s->missing = s->missing << 8 | s->prefix[i];
    if (s->prefix[0]) {
        refuse(s, GB_UNIMPLEMENTED, "this daemon takes no compressed messages");
    } else if (s->channel->unsent > gbd_settings->limits.unread_replies) {
        refuse(s, GB_RESOURCE_EXHAUSTED, "this connection has too many replies unread");
    } else if (s->is_busy) {
        refuse(s, GB_INVALID_ARGUMENT, "the question before this one is too large");
    } else {
        open_errand(s);
        if (gbd_errand_admit(&s->errand, s->missing, &err) != GB_OK)
            end_call(s, &err, NULL);
    }
}

void gbd_stream_data(gbd_stream *s, gb_bytes data)
{
    while (data.size && !s->takes_no_more) {
        if (s->prefix_size < PREFIX_SIZE) {
            size_t size = GB_MIN(data.size, PREFIX_SIZE - s->prefix_size);
            gb_bytes_take(&data, s->prefix + s->prefix_size, size);
            if ((s->prefix_size += size) < PREFIX_SIZE)
                return;
            begin_message(s);
            if (s->takes_no_more)
                return;
        }
        size_t size = GB_MIN(data.size, s->missing);
        gb_vec_append(&s->errand.body, data.data, size);
        gb_bytes_skip(&data, size);
        if ((s->missing -= size))
            return;
        s->prefix_size = 0;
        s->takes_no_more = s->procedure.form != GBD_FOR_EACH;
        if (s->procedure.form == GBD_WATCH)
            gb_vec_append(&s->question, s->errand.body.data, s->errand.body.size);
        start_errand(s);
    }
}

void gbd_stream_end(gbd_stream *s)
{
    if (s->takes_no_more)
        return;
    if (s->procedure.form == GBD_FOR_EACH && !s->prefix_size && !s->is_busy)
        end_call(s, NULL, NULL);
    else
        refuse(s, GB_INTERNAL, "the request ended before its message did");
}

void gbd_stream_close(gbd_stream *s)
{
    static const gb_error GONE = {.code = GB_CANCELLED, .message = "the client cancelled it"};
    s->is_closed = true;
    if (s->is_busy)
        gbd_errand_abandon(&s->errand, &GONE);
    else
        free_if_over(s);
}

void gbd_streams_abandon(gbd_channel *channel, const gb_error *why)
{
    gb_list_each (s, &channel->streams, gbd_stream, link) {
        if (s->is_busy)
            gbd_errand_abandon(&s->errand, why);
        else if (s->session)
            end_call(s, why, NULL);
    }
}

void gbd_streams_close(gbd_channel *channel)
{
    gb_list_each (s, &channel->streams, gbd_stream, link)
        gbd_stream_close(s);
}
