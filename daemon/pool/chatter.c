#include "daemon/pool/chatter.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/loop/loop.h"

enum {
    LINES_A_SECOND = 200
};

typedef struct chatter {
    uv_pipe_t pipe;
    int pid;
    uint64_t second;
    unsigned lines; /* in that second */
    size_t size;
    char text[1024];
} chatter;

static void say(chatter *c, size_t length, size_t taken)
{
    uint64_t second = gb_now() / GB_SECOND;
    c->lines = second == c->second ? c->lines + 1 : 1;
    c->second = second;
    if (length && c->lines < LINES_A_SECOND)
        gbd_log(GBD_INFO, "worker %d: %.*s", c->pid, (int)length, c->text);
    else if (c->lines == LINES_A_SECOND)
        gbd_log(GBD_INFO, "worker %d prints too much; some is left out", c->pid);
    memmove(c->text, c->text + taken, c->size -= taken);
}

static void on_closed(uv_handle_t *handle)
{
    free(GB_OWNER(handle, chatter, pipe));
}

static void lend_room(uv_handle_t *handle, size_t wanted, uv_buf_t *room)
{
    (void)wanted;
    chatter *c = GB_OWNER(handle, chatter, pipe);
    *room = (uv_buf_t){c->text + c->size, sizeof c->text - c->size};
}

static void on_read(uv_stream_t *stream, ssize_t got, const uv_buf_t *room)
{
    (void)room;
    chatter *c = GB_OWNER(stream, chatter, pipe);
    c->size += got > 0 ? (size_t)got : 0;
    for (const char *end; (end = memchr(c->text, '\n', c->size));)
        say(c, (size_t)(end - c->text), (size_t)(end - c->text) + 1);
    if (c->size == sizeof c->text || got < 0)
        say(c, c->size, c->size);
    if (got < 0)
        uv_close((uv_handle_t *)stream, on_closed);
}

void gbd_chatter_follow(int fd, int pid)
{
    chatter *c = calloc(1, sizeof *c);
    if (!c) {
        close(fd);
        return;
    }
    c->pid = pid;
    uv_pipe_init(gbd_loop(), &c->pipe, 0);
    bool opened = uv_pipe_open(&c->pipe, fd) == 0;
    if (!opened)
        close(fd);
    if (!opened || uv_read_start((uv_stream_t *)&c->pipe, lend_room, on_read) != 0)
        uv_close((uv_handle_t *)&c->pipe, on_closed);
}
