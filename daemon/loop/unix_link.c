#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/loop/link.h"

typedef struct unix_link {
    gbd_link base;
    int fd;
    uv_poll_t poll;
    int polled; /* the events that `poll` is set for */
    bool wants_read;
    gbd_task flush;
} unix_link;

static void on_ready(uv_poll_t *handle, int status, int events);

/* A change costs system calls, and the owner nearly always asks to read again at once. */
static void poll_for(unix_link *self, int event, bool on)
{
    int events = on ? self->polled | event : self->polled & ~event;
    if (events != self->polled)
        uv_poll_start(&self->poll, events, on_ready);
    self->polled = events;
}

static void write_out(gbd_task *task)
{
    unix_link *self = GB_OWNER(task, unix_link, flush);
    gbd_link *link = &self->base;
    if (!gb_outbox_send(&link->out, self->fd)) {
        link->events->lost(link->owner);
        return;
    }
    poll_for(self, UV_WRITABLE, link->out.size > 0);
    if (link->events->written)
        link->events->written(link->owner);
}

static void on_ready(uv_poll_t *handle, int status, int events)
{
    unix_link *self = GB_OWNER(handle, unix_link, poll);
    gbd_link *link = &self->base;
    if (events & UV_WRITABLE)
        gbd_defer(&self->flush, write_out);
    if (status == 0 && !(events & UV_READABLE))
        return;
    if (status == 0 && !self->wants_read) {
        poll_for(self, UV_READABLE, false);
        return;
    }
    ssize_t got = status == 0 ? gb_inbox_receive(&link->in, self->fd) : 0;
    if (got > 0) {
        self->wants_read = false;
        link->events->read(link->owner);
    } else if (got == 0 || errno != EAGAIN) {
        link->events->lost(link->owner);
    }
}

static void unix_read(gbd_link *link)
{
    unix_link *self = GB_OWNER(link, unix_link, base);
    self->wants_read = true;
    poll_for(self, UV_READABLE, true);
}

static void unix_flush(gbd_link *link)
{
    unix_link *self = GB_OWNER(link, unix_link, base);
    if (!(self->polled & UV_WRITABLE))
        gbd_defer(&self->flush, write_out);
}

static void on_closed(uv_handle_t *handle)
{
    unix_link *self = GB_OWNER(handle, unix_link, poll);
    gb_inbox_free(&self->base.in);
    gb_outbox_free(&self->base.out);
    free(self);
}

static void unix_close(gbd_link *link)
{
    unix_link *self = GB_OWNER(link, unix_link, base);
    gbd_undefer(&self->flush);
    uv_close((uv_handle_t *)&self->poll, on_closed);
    close(self->fd);
}

gbd_link *gbd_unix_link_open(int fd)
{
    static const gbd_link_driver DRIVER = {unix_read, unix_flush, unix_close};
    unix_link *self = calloc(1, sizeof *self);
    if (!self || uv_poll_init(gbd_loop(), &self->poll, fd) != 0) {
        free(self);
        close(fd);
        return NULL;
    }
    /* Lets a large reply leave in one write. The kernel caps it at net.core.wmem_max. */
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){4 * GB_MIB}, sizeof(int));
    self->base.driver = &DRIVER;
    self->fd = fd;
    return &self->base;
}

bool gbd_unix_link_read_now(gbd_link *link)
{
    return gb_inbox_receive(&link->in, GB_OWNER(link, unix_link, base)->fd) > 0;
}
