#include <stdlib.h>

#include "daemon/loop/link.h"
#include "proto/pump.h"

typedef struct nng_link {
    gbd_link base;
    gb_pump pump;
    bool broken;
    gbd_task woken, flush;
} nng_link;

static void write_out(gbd_task *task)
{
    nng_link *self = GB_OWNER(task, nng_link, flush);
    gbd_link *link = &self->base;
    size_t before = link->out.size;
    if (self->broken || !gb_pump_write(&self->pump, &link->out))
        link->events->lost(link->owner);
    else if (link->out.size < before && link->events->written)
        link->events->written(link->owner);
}

static void nng_flush(gbd_link *link)
{
    gbd_defer(&GB_OWNER(link, nng_link, base)->flush, write_out);
}

static void on_woken(gbd_task *task)
{
    nng_link *self = GB_OWNER(task, nng_link, woken);
    gbd_link *link = &self->base;
    if (link->out.size)
        nng_flush(link);
    ssize_t got = gb_pump_collect(&self->pump, &link->in);
    if (got > 0)
        link->events->read(link->owner);
    else if (got < 0)
        link->events->lost(link->owner);
}

/* On one of NNG's threads. */
static void wake(void *context)
{
    gbd_post(&((nng_link *)context)->woken, on_woken);
}

static void nng_read(gbd_link *link)
{
    nng_link *self = GB_OWNER(link, nng_link, base);
    if (!gb_pump_read(&self->pump, &link->in)) {
        self->broken = true;
        nng_flush(link);
    }
}

static void nng_link_close(gbd_link *link)
{
    nng_link *self = GB_OWNER(link, nng_link, base);
    gb_pump_close(&self->pump);
    gbd_unpost(&self->woken);
    gbd_undefer(&self->flush);
    gb_inbox_free(&link->in);
    gb_outbox_free(&link->out);
    free(self);
}

gbd_link *gbd_nng_link_open(nng_stream *stream)
{
    static const gbd_link_driver DRIVER = {nng_read, nng_flush, nng_link_close};
    nng_link *self = calloc(1, sizeof *self);
    if (!self) {
        nng_stream_free(stream);
        return NULL;
    }
    self->base.driver = &DRIVER;
    if (gb_pump_open(&self->pump, stream, wake, self))
        return &self->base;
    nng_link_close(&self->base);
    return NULL;
}
