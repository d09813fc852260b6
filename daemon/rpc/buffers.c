/* The methods on buffers. */
#include "daemon/rpc/buffers.h"

#include "base/units.h"
#include "daemon/sched/residency.h"
#include "daemon/service/transfer.h"

#define TRANSFER_ALLOWANCE (8 * GB_MIB)

/* A call that waits for its turn at a buffer, and may then have a last step. */
typedef struct transfer_call {
    gbd_transfer transfer;
    gbd_call *call;
    gb_status (*conclude)(gbd_call *call, gbd_buffer *buffer, gb_error *err);
} transfer_call;

gbd_ref gbd_ref_from_wire(const Pb__BufferRef *wire)
{
    return wire ? (gbd_ref){wire->handle, wire->name, wire->offset} : (gbd_ref){.name = ""};
}

static gb_status describe(gb_arena *arena, gbd_buffer *buffer, Pb__BufferInfo **out, gb_error *err)
{
    static const char *const KINDS[] = {"resident", "shared", "published"};
    Pb__BufferInfo *info = *out = gb_wire_new(arena, &pb__buffer_info__descriptor);
    if (!info || !(info->locations = gb_arena_zeroed(arena, GBD_MAX_DEVICES + 1, sizeof(char *))))
        return gb_out_of_memory(err);
    info->name = buffer->name;
    info->kind = gb_unconst(KINDS[buffer->kind]);
    info->size_bytes = buffer->host.size;
    info->type = (Pb__Type)buffer->type;
    info->shape = buffer->shape;
    info->n_shape = buffer->rank;
    info->lost = buffer->lost;
    if (gbd_host_is_current(buffer) && !buffer->lost)
        info->locations[info->n_locations++] = gb_unconst("host");
    for (unsigned i = 0; i < gbd_device_count(); i++)
        if (buffer->valid_on & gb_bit(i))
            info->locations[info->n_locations++] = gbd_device_at(i)->id;
    return GB_OK;
}

static void on_transferred(gbd_transfer *transfer, const gb_error *failure)
{
    const transfer_call *self = GB_OWNER(transfer, transfer_call, transfer);
    gb_error err;
    if (!failure && self->conclude &&
        self->conclude(self->call, transfer->access.buffer, &err) != GB_OK)
        failure = &err;
    if (failure)
        gbd_call_fail(self->call, failure, NULL);
    else
        gbd_call_answer(self->call);
}

static void abandon(gbd_call *call, const gb_error *why)
{
    gbd_transfer_abandon(call->state, why);
}

static void refund(gbd_call *call)
{
    gbd_client_refund(call->session->client, (gbd_usage){0, call->held_bytes});
    call->session->transfer_bytes -= call->held_bytes;
}

static gb_status start(gbd_call *call, gbd_buffer *buffer, transfer_call plan, gb_error *err)
{
    /* While it waits, the call holds the data that it brought or the room for what it reads. */
    gbd_usage held = {0, plan.transfer.from || !plan.transfer.writes ? plan.transfer.size : 0};
    /* A few are let past the quota, or a buffer that fills it could be neither written nor read. */
    if (!gb_range_fits(call->session->transfer_bytes, held.bytes, TRANSFER_ALLOWANCE))
        GB_TRY(gbd_client_check(call->session->client, held, err));
    transfer_call *self = gb_arena_copy(&call->arena, &plan, sizeof plan);
    if (!self)
        return gb_out_of_memory(err);
    self->call = call;
    self->transfer.done = on_transferred;
    GB_TRY(gbd_transfer_start(&self->transfer, buffer, err));
    gbd_client_charge(call->session->client, held);
    call->held_bytes = held.bytes;
    call->session->transfer_bytes += held.bytes;
    call->state = &self->transfer;
    call->abandon = abandon;
    call->release = refund;
    return GB_OK;
}

static gb_status open_created(gbd_call *call, gbd_buffer *buffer, gb_error *err)
{
    return gbd_handle_open(call->session->client, buffer, &call->reply.create_buffer->handle, err);
}

static gb_status get_memory(gbd_call *call, gbd_span *host, gb_error *err)
{
    if (!call->request->create_buffer->shared)
        return host->size ? gbd_block_get(host->size, true, &host->block, err) : GB_OK;
    int fd = call->fd;
    call->fd = -1;
    if (fd < 0)
        return gb_fail(err, GB_INVALID_ARGUMENT, "a shared buffer needs the lane, and its memfd");
    GB_TRY(gbd_block_adopt(fd, &host->block, err));
    if (host->block->size == host->size)
        return GB_OK;
    gbd_block_release(host->block);
    return gb_fail(err, GB_INVALID_ARGUMENT, "the memfd is not of the buffer's size");
}

/* Returns whether the new buffer must be cleared. */
static bool claim_block(gbd_block *block, const gbd_client *client, bool uninit)
{
    bool is_new = block->clean_for == GBD_ANY_CLIENT;
    bool clean = gbd_block_is_clean(block, block->size, client->id);
    block->clean_for = clean ? client->id : GBD_NO_CLIENT;
    return !is_new && !(clean && uninit);
}

gb_status gbd_rpc_create_buffer(gbd_call *call, gb_error *err)
{
    const Pb__CreateBufferRequest *request = call->request->create_buffer;
    gbd_client *client = call->session->client;
    gbd_span host = {.size = request->size_bytes};
    gbd_buffer *buffer;
    GB_TRY(gbd_buffer_check_quota(client, host.size, err));
    GB_TRY(get_memory(call, &host, err));
    bool dirty = host.block && !request->shared && claim_block(host.block, client, request->uninit);
    GB_TRY(gbd_buffer_new(client, request->shared ? GBD_SHARED : GBD_RESIDENT, host, &buffer, err));
    transfer_call clearing = {{.size = dirty ? host.size : 0, .writes = true},
                              .conclude = open_created};
    gb_status status = start(call, buffer, clearing, err);
    gbd_buffer_release(buffer);
    return status;
}

gb_status gbd_rpc_open_buffer(gbd_call *call, gb_error *err)
{
    gbd_client *client = call->session->client;
    Pb__OpenBufferReply *reply = call->reply.open_buffer;
    gbd_buffer *buffer;
    GB_TRY(
        gbd_ref_resolve(client, (gbd_ref){.name = call->request->open_buffer->name}, &buffer, err));
    GB_TRY(describe(&call->arena, buffer, &reply->buffer, err));
    return gbd_handle_open(client, buffer, &reply->handle, err);
}

gb_status gbd_rpc_release_buffer(gbd_call *call, gb_error *err)
{
    return gbd_handle_close(call->session->client, call->request->release_buffer->handle, err);
}

gb_status gbd_rpc_write_buffer(gbd_call *call, gb_error *err)
{
    const Pb__WriteBufferRequest *request = call->request->write_buffer;
    gbd_ref ref = gbd_ref_from_wire(request->buffer);
    gbd_buffer *buffer;
    GB_TRY(gbd_ref_resolve(call->session->client, ref, &buffer, err));
    const void *data = request->data.data;
    size_t size = request->data.len;
    if (call->fleeting && size) {
        uint8_t *range = gbd_transfer_directly(buffer, ref.offset, size, true);
        if (range) {
            memcpy(range, data, size);
            return GB_OK;
        }
        if (!(data = gb_arena_copy(&call->request_arena, data, size)))
            return gb_out_of_memory(err);
    }
    return start(call, buffer, (transfer_call){{ref.offset, size, .writes = true, .from = data}},
                 err);
}

gb_status gbd_rpc_read_buffer(gbd_call *call, gb_error *err)
{
    const Pb__ReadBufferRequest *request = call->request->read_buffer;
    gbd_ref ref = gbd_ref_from_wire(request->buffer);
    uint64_t size = request->size_bytes;
    gbd_buffer *buffer;
    GB_TRY(gbd_ref_resolve(call->session->client, ref, &buffer, err));
    if (size > gbd_settings->limits.message)
        return gb_fail(err, GB_RESOURCE_EXHAUSTED, "a read of %s is over the message limit of %s",
                       gb_show_size(size).text, gb_show_size(gbd_settings->limits.message).text);
    uint8_t *range = size <= call->encodes_at_once
                         ? gbd_transfer_directly(buffer, ref.offset, size, false)
                         : NULL;
    void *data = range ? range : gb_arena_alloc(&call->arena, size);
    if (!data)
        return gb_out_of_memory(err);
    call->reply.read_buffer->data = (ProtobufCBinaryData){size, data};
    call->reply_bytes = size;
    return range ? GB_OK
                 : start(call, buffer, (transfer_call){{ref.offset, size, .to = data}}, err);
}

gb_status gbd_rpc_list_buffers(gbd_call *call, gb_error *err)
{
    Pb__ListBuffersReply *reply = call->reply.list_buffers;
    for (gbd_buffer *buffer = NULL; (buffer = gbd_named_next(call->session->client, buffer));) {
        reply->buffers =
            gb_arena_grow(&call->arena, reply->buffers, reply->n_buffers, sizeof(void *));
        if (!reply->buffers)
            return gb_out_of_memory(err);
        GB_TRY(describe(&call->arena, buffer, &reply->buffers[reply->n_buffers++], err));
    }
    return GB_OK;
}

static gb_status give_name(gbd_call *call, gbd_buffer *buffer, gb_error *err)
{
    const Pb__NameBufferRequest *request = call->request->name_buffer;
    gbd_naming naming = {request->name, request->publish, (gb_type)request->type, request->n_shape,
                         request->shape};
    GB_TRY(gbd_naming_check(call->session->client, buffer, &naming, err));
    if (naming.publish && buffer->writers)
        return gb_fail(err, GB_FAILED_PRECONDITION, "a later job or transfer writes the buffer");
    gbd_name_give(buffer, &naming);
    return describe(&call->arena, buffer, &call->reply.name_buffer->buffer, err);
}

/* It waits its turn, so that the name never shows a buffer that is half written. */
gb_status gbd_rpc_name_buffer(gbd_call *call, gb_error *err)
{
    const Pb__NameBufferRequest *request = call->request->name_buffer;
    gbd_buffer *buffer;
    GB_TRY(
        gbd_ref_resolve(call->session->client, (gbd_ref){.handle = request->handle}, &buffer, err));
    return start(call, buffer,
                 (transfer_call){{.writes = request->publish, .needs_content = request->publish},
                                 .conclude = give_name},
                 err);
}

gb_status gbd_rpc_remove_buffer(gbd_call *call, gb_error *err)
{
    return gbd_name_remove(call->session->client, call->request->remove_buffer->name, err);
}
