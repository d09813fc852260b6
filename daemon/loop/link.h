/* A byte stream on the loop: to a client or a worker, over a Unix socket or an NNG stream.
 *
 * Events come from the loop, never from within these calls, and a handler may close the link. */
#pragma once

#include "daemon/loop/loop.h"
#include "proto/stream.h"

typedef struct gbd_link gbd_link;

typedef struct gbd_link_events {
    void (*read)(void *owner);    /* the inbox has grown */
    void (*written)(void *owner); /* the outbox has shrunk; may be NULL */
    void (*lost)(void *owner);    /* the owner must close the link */
} gbd_link_events;

typedef struct gbd_link_driver {
    void (*read)(gbd_link *link);
    void (*flush)(gbd_link *link);
    void (*close)(gbd_link *link);
} gbd_link_driver;

struct gbd_link {
    const gbd_link_driver *driver;
    const gbd_link_events *events;
    void *owner;
    gb_inbox in;
    gb_outbox out;
};

/* Asks for one `read` event. From that event until the next such call, the inbox holds still. */
static inline void gbd_link_read(gbd_link *link)
{
    link->driver->read(link);
}

/* Has the outbox written before the loop sleeps, or as soon as the other end takes it. */
static inline void gbd_link_flush(gbd_link *link)
{
    link->driver->flush(link);
}

/* Frees the link, and drops what it has not written. Accepts NULL. */
static inline void gbd_link_close(gbd_link *link)
{
    if (link)
        link->driver->close(link);
}

/* Each takes the socket or stream, even when it returns NULL for want of memory. */
gbd_link *gbd_unix_link_open(int fd);
struct nng_stream;
gbd_link *gbd_nng_link_open(struct nng_stream *stream);

/* Reads now, with no event. False if nothing more was there. */
bool gbd_unix_link_read_now(gbd_link *link);
