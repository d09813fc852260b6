#include "daemon/sched/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/sched/residency.h"

gb_status gbd_buffer_check_quota(const gbd_client *client, uint64_t size, gb_error *err)
{
    if (client->principal->buffers >= gbd_settings->limits.buffers)
        return gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED,
                                 "%s is at its limit of %" PRIu64 " buffers",
                                 client->principal->name, gbd_settings->limits.buffers);
    return gbd_client_check(client, (gbd_usage){0, size}, err);
}

gb_status gbd_buffer_new(gbd_client *client, gbd_buffer_kind kind, gbd_span host, gbd_buffer **out,
                         gb_error *err)
{
    static uint64_t last_id;
    gbd_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        gbd_block_release(host.block);
        return gb_out_of_memory(err);
    }
    *buffer = (gbd_buffer){.references = 1,
                           .id = ++last_id,
                           .kind = kind,
                           .host = host,
                           .principal = client->principal,
                           .client = gbd_client_retain(client)};
    gb_list_init(&buffer->waiting);
    gb_list_init(&buffer->awaiting_host);
    gbd_client_charge(client, (gbd_usage){0, host.size});
    client->principal->buffers++;
    *out = buffer;
    return GB_OK;
}

static void refund(gbd_buffer *buffer)
{
    gbd_usage usage = {0, buffer->host.size};
    if (buffer->client)
        gbd_client_refund(buffer->client, usage);
    else
        gbd_principal_charge(buffer->principal, gbd_usage_negated(usage));
    buffer->principal->buffers--;
    gbd_client_release(buffer->client);
    buffer->client = NULL;
}

void gbd_buffer_hand_over(gbd_buffer *buffer, gbd_principal *principal)
{
    refund(buffer);
    buffer->principal = principal;
    principal->buffers++;
    gbd_principal_charge(principal, (gbd_usage){0, buffer->host.size});
}

gbd_buffer *gbd_buffer_retain(gbd_buffer *buffer)
{
    buffer->references++;
    return buffer;
}

void gbd_buffer_release(gbd_buffer *buffer)
{
    if (!buffer || --buffer->references)
        return;
    gbd_residency_drop(buffer);
    refund(buffer);
    gbd_block_release(buffer->host.block);
    free(buffer);
}

gb_status gbd_buffer_check(const gbd_buffer *buffer, gb_error *err)
{
    if (!buffer->lost)
        return GB_OK;
    return gb_fail(err, GB_DATA_LOSS,
                   "the buffer%s%s was lost with a failed job or device; write all of it anew",
                   *buffer->name ? " " : "", buffer->name);
}

gb_status gbd_buffer_check_writable(const gbd_buffer *buffer, gb_error *err)
{
    if (buffer->kind == GBD_PUBLISHED)
        return gb_fail(err, GB_PERMISSION_DENIED, "the published buffer %s cannot be written",
                       buffer->name);
    if (buffer->sealed)
        return gb_fail(err, GB_FAILED_PRECONDITION,
                       "a buffer that has been passed by value cannot be written");
    return GB_OK;
}

static void on_granted(gbd_task *task)
{
    gbd_hold *hold = GB_OWNER(task, gbd_hold, task);
    hold->granted(hold);
}

static void grant_waiting(gbd_buffer *buffer)
{
    for (gbd_access *access; (access = gb_list_first(&buffer->waiting, gbd_access, link));) {
        if (access->writes ? buffer->users > 0 : buffer->has_writer)
            return;
        gb_list_shift(&buffer->waiting);
        buffer->users++;
        buffer->has_writer = access->writes;
        if (--access->hold->blocked == 0 && access->hold->granted)
            gbd_defer(&access->hold->task, on_granted);
    }
}

void gbd_hold_add(gbd_hold *hold, gbd_access *access)
{
    access->hold = hold;
    access->next = hold->accesses;
    hold->accesses = access;
    hold->blocked++;
    access->buffer->writers += access->writes;
    gb_list_append(&access->buffer->waiting, &access->link);
    grant_waiting(access->buffer);
}

void gbd_hold_join(gbd_hold *hold, gbd_access *access)
{
    access->hold = hold;
    hold->accesses = access;
    access->buffer->users++;
}

bool gbd_hold_await(gbd_hold *hold, void (*granted)(gbd_hold *))
{
    hold->granted = granted;
    return !hold->blocked;
}

void gbd_hold_release(gbd_hold *hold)
{
    hold->granted = NULL;
    gbd_undefer(&hold->task);
    for (; hold->accesses; hold->accesses = hold->accesses->next) {
        gbd_access *access = hold->accesses;
        access->buffer->writers -= access->writes;
        if (gb_list_linked(&access->link)) {
            gb_list_remove(&access->link);
        } else {
            access->buffer->users--;
            access->buffer->has_writer &= !access->writes;
        }
        grant_waiting(access->buffer);
    }
}
