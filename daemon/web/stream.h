/* One gRPC call, on one HTTP/2 stream: messages in, errands, messages and a status out.
 *
 * What it has received or has yet to send counts against its own client's memory. It lingers after
 * its stream has closed, until its errand is done. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "daemon/web/guest.h"

/* What the streams of one connection share. */
typedef struct gbd_channel {
    nghttp2_session *session; /* NULL once the connection has closed */
    gbd_guest guest;
    gb_list streams;
    uint64_t unsent;
    bool is_draining;
    void (*stir)(struct gbd_channel *channel); /* there is something to send, or one stream fewer */
} gbd_channel;

typedef struct gbd_stream gbd_stream;

/* NULL when out of memory. */
gbd_stream *gbd_stream_open(gbd_channel *channel, int32_t id);

/* What the client sends, in this order. */
void gbd_stream_header(gbd_stream *stream, gb_bytes name, gb_bytes value);
void gbd_stream_begin(gbd_stream *stream);
void gbd_stream_data(gbd_stream *stream, gb_bytes data);
void gbd_stream_end(gbd_stream *stream);

/* HTTP/2 has no more to do with it. */
void gbd_stream_close(gbd_stream *stream);

/* Each is for all streams. `why` must last. */
void gbd_streams_abandon(gbd_channel *channel, const gb_error *why);
void gbd_streams_close(gbd_channel *channel);
