/* nghttp2 on a link. It is asked for bytes only while the link has few waiting, and given none
 * while the client does not read, so a client that never reads holds up only itself.
 *
 * To drain, a first GOAWAY warns the client, calls that cross it on the wire are still served, and
 * a second one a little later names the last call that will be. */
#include "daemon/web/grpc.h"

#include <stdlib.h>

#include "daemon/door/connection.h"
#include "daemon/web/stream.h"

#define SENT_AT_ONCE (512 * GB_KIB)
#define TIME_TO_HEAR_GOAWAY (250 * GB_MS)

enum {
    MOST_STREAMS = 1024,
    STREAM_WINDOW = 4 << 20,
    CONNECTION_WINDOW = 16 << 20,
    LARGEST_FRAME = 256 << 10,
};

typedef struct grpc {
    gbd_connection connection;
    gbd_channel channel;
    gbd_link *link;
    bool is_reading;
    gbd_task turn;
    gbd_timer goodbye;
} grpc;

static void take_turn(gbd_task *task);

static void stir(gbd_channel *channel)
{
    gbd_defer(&GB_OWNER(channel, grpc, channel)->turn, take_turn);
}

static void close_grpc(gbd_connection *connection)
{
    grpc *g = GB_OWNER(connection, grpc, connection);
    if (!g->link)
        return;
    gbd_link_close(g->link);
    g->link = NULL;
    gbd_timer_stop(&g->goodbye);
    nghttp2_session_del(g->channel.session);
    g->channel.session = NULL;
    gbd_streams_close(&g->channel);
    stir(&g->channel);
}

static bool send_frames(grpc *g)
{
    gb_outbox *out = &g->link->out;
    const uint8_t *frames;
    ssize_t size = 0;
    while (out->size < SENT_AT_ONCE &&
           (size = nghttp2_session_mem_send(g->channel.session, &frames)) > 0) {
        uint8_t *room = gb_outbox_reserve(out, (size_t)size);
        if (!room)
            return false;
        memcpy(room, frames, (size_t)size);
    }
    if (out->size)
        gbd_link_flush(g->link);
    return size >= 0 && (out->size || nghttp2_session_want_read(g->channel.session) ||
                         nghttp2_session_want_write(g->channel.session));
}

static void take_turn(gbd_task *task)
{
    grpc *g = GB_OWNER(task, grpc, turn);
    if (!g->link && gb_list_empty(&g->channel.streams)) {
        gbd_guest_close(&g->channel.guest);
        gb_list_remove(&g->connection.link);
        free(g);
    } else if (g->link && !send_frames(g)) {
        close_grpc(&g->connection);
    } else if (g->link && !g->is_reading && g->link->out.size < SENT_AT_ONCE) {
        g->is_reading = true;
        gbd_link_read(g->link);
    }
}

static void on_read(void *owner)
{
    grpc *g = owner;
    gb_inbox *in = &g->link->in;
    size_t size = gb_inbox_size(in);
    g->is_reading = false;
    if (nghttp2_session_mem_recv(g->channel.session, gb_inbox_data(in), size) < 0) {
        close_grpc(&g->connection);
        return;
    }
    gb_inbox_consume(in, size);
    stir(&g->channel);
}

static void on_written(void *owner)
{
    stir(&((grpc *)owner)->channel);
}

static void on_lost(void *owner)
{
    close_grpc(&((grpc *)owner)->connection);
}

static bool is_request(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *channel)
{
    if (!is_request(frame))
        return 0;
    gbd_stream *stream = gbd_stream_open(channel, frame->hd.stream_id);
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, stream);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *channel)
{
    (void)flags;
    (void)channel;
    gbd_stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (stream && is_request(frame))
        gbd_stream_header(stream, (gb_bytes){name, name_size}, (gb_bytes){value, value_size});
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *channel)
{
    (void)channel;
    gbd_stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (stream && is_request(frame))
        gbd_stream_begin(stream);
    if (stream && frame->hd.type <= NGHTTP2_HEADERS && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        gbd_stream_end(stream);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *channel)
{
    (void)flags;
    (void)channel;
    gbd_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (stream)
        gbd_stream_data(stream, (gb_bytes){data, size});
    return 0;
}

/* A call that has its status needs no more of its request, and may not hold its stream. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *channel)
{
    (void)channel;
    int32_t id = frame->hd.stream_id;
    if (frame->hd.type == NGHTTP2_HEADERS && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) &&
        nghttp2_session_get_stream_remote_close(session, id) == 0)
        nghttp2_submit_rst_stream(session, 0, id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_closed(nghttp2_session *session, int32_t id, uint32_t code, void *channel)
{
    (void)code;
    (void)channel;
    gbd_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    nghttp2_session_set_stream_user_data(session, id, NULL);
    if (stream)
        gbd_stream_close(stream);
    return 0;
}

static bool start_session(gbd_channel *channel)
{
    static const nghttp2_settings_entry SETTINGS[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, LARGEST_FRAME},
    };
    static nghttp2_session_callbacks *callbacks;
    static nghttp2_option *options;
    if ((!callbacks && nghttp2_session_callbacks_new(&callbacks)) ||
        (!options && nghttp2_option_new(&options)))
        return false;
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    return nghttp2_session_server_new2(&channel->session, callbacks, channel, options) == 0 &&
           nghttp2_submit_settings(channel->session, 0, SETTINGS, GB_COUNT(SETTINGS)) == 0 &&
           nghttp2_session_set_local_window_size(channel->session, 0, 0, CONNECTION_WINDOW) == 0;
}

static void on_late(gbd_timer *timer)
{
    close_grpc(&GB_OWNER(timer, grpc, goodbye)->connection);
}

/* Also for a connection that has shown no token in time. It must then go, whatever it has begun. */
static void on_goodbye(gbd_timer *timer)
{
    grpc *g = GB_OWNER(timer, grpc, goodbye);
    nghttp2_session *session = g->channel.session;
    if (!g->channel.is_draining && g->channel.guest.is_known)
        return;
    if (!g->channel.is_draining)
        gbd_timer_set(timer, gb_now() + gbd_settings->limits.stall, on_late);
    nghttp2_submit_goaway(session, 0, nghttp2_session_get_last_proc_stream_id(session),
                          NGHTTP2_NO_ERROR, NULL, 0);
    stir(&g->channel);
}

static void drain(gbd_connection *connection)
{
    grpc *g = GB_OWNER(connection, grpc, connection);
    if (!g->link)
        return;
    g->channel.is_draining = true;
    nghttp2_submit_shutdown_notice(g->channel.session);
    gbd_timer_set(&g->goodbye, gb_now() + TIME_TO_HEAR_GOAWAY, on_goodbye);
    stir(&g->channel);
}

/* One that drains closes by itself once it is quiet. */
static bool is_quiet(gbd_connection *connection)
{
    (void)connection;
    return false;
}

static void abandon(gbd_connection *connection, const gb_error *why)
{
    gbd_streams_abandon(&GB_OWNER(connection, grpc, connection)->channel, why);
}

void gbd_grpc_open(gbd_link *link, gbd_arrival arrival)
{
    static const gbd_link_events EVENTS = {on_read, on_written, on_lost};
    static const gbd_connection_kind KIND = {drain, is_quiet, abandon, close_grpc};
    gb_error err;
    grpc *g = link ? calloc(1, sizeof *g) : NULL;
    if ((g ? gbd_guest_open(&g->channel.guest, arrival, &err) : gb_out_of_memory(&err)) != GB_OK) {
        gbd_connection_refused(&err);
        gbd_link_close(link);
        free(g);
        return;
    }
    g->link = link;
    g->channel.stir = stir;
    gb_list_init(&g->channel.streams);
    link->events = &EVENTS;
    link->owner = g;
    gbd_connection_enlist(&g->connection, &KIND);
    gbd_timer_set(&g->goodbye, gb_now() + gbd_settings->limits.stall, on_goodbye);
    stir(&g->channel);
    if (!start_session(&g->channel))
        close_grpc(&g->connection);
}
