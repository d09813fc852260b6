#include "daemon/service/transfer.h"

#include <inttypes.h>

#include "daemon/sched/residency.h"

static void finish(gbd_transfer *transfer, const gb_error *err)
{
    gbd_buffer *buffer = transfer->access.buffer;
    gbd_undefer(&transfer->start);
    gbd_undefer(&transfer->host_wait.task);
    gbd_hold_release(&transfer->hold); /* nobody else gets a turn before `done` has returned */
    transfer->done(transfer, err);
    gbd_buffer_release(buffer);
}

static void copy(gbd_chore *chore)
{
    const gbd_transfer *t = GB_OWNER(chore, gbd_transfer, copy);
    uint8_t *at = gbd_span_data(t->access.buffer->host) + t->offset;
    if (!t->writes)
        memcpy(t->to, at, t->size);
    else if (t->from)
        memcpy(at, t->from, t->size);
    else
        memset(at, 0, t->size);
}

static void on_copied(gbd_chore *chore)
{
    gbd_transfer *t = GB_OWNER(chore, gbd_transfer, copy);
    if (t->writes)
        gbd_residency_host_written(t->access.buffer, t->offset, t->size);
    finish(t, NULL);
}

static void on_host_ready(gbd_host_wait *wait);

static void proceed(gbd_hold *hold)
{
    gbd_transfer *t = GB_OWNER(hold, gbd_transfer, hold);
    gbd_buffer *buffer = t->access.buffer;
    bool replaces =
        t->writes && t->size == buffer->host.size && !t->needs_content && !buffer->fetch;
    gb_error err;
    if ((!t->writes || t->needs_content) && gbd_buffer_check(buffer, &err) != GB_OK) {
        finish(t, &err);
    } else if (!gbd_host_is_current(buffer) && !replaces && (t->size || t->needs_content)) {
        gbd_residency_fetch(buffer, &t->host_wait, on_host_ready);
    } else if (t->size) {
        t->copying = true;
        gbd_chore_start(&t->copy, t->size, copy, on_copied);
    } else {
        finish(t, NULL);
    }
}

static void on_host_ready(gbd_host_wait *wait)
{
    proceed(&GB_OWNER(wait, gbd_transfer, host_wait)->hold);
}

static void on_start(gbd_task *task)
{
    gbd_transfer *t = GB_OWNER(task, gbd_transfer, start);
    if (gbd_hold_await(&t->hold, proceed))
        proceed(&t->hold);
}

gb_status gbd_transfer_start(gbd_transfer *t, gbd_buffer *buffer, gb_error *err)
{
    if (!gb_range_fits(t->offset, t->size, buffer->host.size))
        return gb_fail(err, GB_OUT_OF_RANGE,
                       "%" PRIu64 " bytes from offset %" PRIu64 " do not fit a buffer of %" PRIu64,
                       t->size, t->offset, buffer->host.size);
    if (t->writes && t->size)
        GB_TRY(gbd_buffer_check_writable(buffer, err));
    /* Waiting for a buffer that everyone reads must not hold them all up. */
    t->access = (gbd_access){.buffer = gbd_buffer_retain(buffer),
                             .writes = t->writes && buffer->kind != GBD_PUBLISHED};
    gbd_hold_add(&t->hold, &t->access);
    gbd_defer(&t->start, on_start);
    return GB_OK;
}

uint8_t *gbd_transfer_directly(gbd_buffer *buffer, uint64_t offset, uint64_t size, bool writes)
{
    bool has_turn = !buffer->writers && !(writes && buffer->users);
    if (!size || !gb_range_fits(offset, size, buffer->host.size) || !has_turn || buffer->lost ||
        !gbd_host_is_current(buffer) || buffer->fetch ||
        (writes && gbd_buffer_check_writable(buffer, NULL) != GB_OK))
        return NULL;
    if (writes)
        gbd_residency_host_written(buffer, offset, size);
    return gbd_span_data(buffer->host) + offset;
}

void gbd_transfer_abandon(gbd_transfer *transfer, const gb_error *why)
{
    if (!transfer->copying)
        finish(transfer, why);
}
