#include "daemon/rpc/call.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/units.h"
#include "daemon/service/buffers.h"

static bool draining;

static gb_status cancel(gbd_call *call, gb_error *err)
{
    static const gb_error CANCELLED = {.code = GB_CANCELLED, .message = "the client cancelled it"};
    uint64_t id = call->request->cancel->id;
    if (!id)
        return gb_fail(err, GB_INVALID_ARGUMENT, "Cancel needs the id of a request");
    gb_list_each (other, &call->session->calls, gbd_call, link) {
        if (other->reply.id == id && other->abandon) {
            call->reply.cancel->found = true;
            other->abandon(other, &CANCELLED);
        }
    }
    return GB_OK;
}

typedef struct method {
    Pb__Request__MethodCase number;
    gbd_method *serve;
    unsigned traits;
    const char *admin_action; /* what it does, if only an admin may */
} method;

enum {
    WAITS = 1,       /* it counts against the connection's limit of requests */
    STARTS_WORK = 2, /* a draining daemon refuses it; outputs can still be read */
};

static const method METHODS[] = {
    {PB__REQUEST__METHOD_RUN, gbd_rpc_run, WAITS | STARTS_WORK},
    {PB__REQUEST__METHOD_CANCEL, cancel, 0},
    {PB__REQUEST__METHOD_GET_STATUS, gbd_rpc_get_status, 0},
    {PB__REQUEST__METHOD_LIST_DEVICES, gbd_rpc_list_devices, 0},
    {PB__REQUEST__METHOD_LIST_KERNELS, gbd_rpc_list_kernels, 0},
    {PB__REQUEST__METHOD_GET_KERNEL, gbd_rpc_get_kernel, 0},
    {PB__REQUEST__METHOD_WARM_KERNEL, gbd_rpc_warm_kernel, WAITS | STARTS_WORK},
    {PB__REQUEST__METHOD_ADD_KERNEL, gbd_rpc_add_kernel, WAITS | STARTS_WORK, "add a kernel"},
    {PB__REQUEST__METHOD_REMOVE_KERNEL, gbd_rpc_remove_kernel, WAITS | STARTS_WORK,
     "remove a kernel"},
    {PB__REQUEST__METHOD_CREATE_BUFFER, gbd_rpc_create_buffer, WAITS | STARTS_WORK},
    {PB__REQUEST__METHOD_OPEN_BUFFER, gbd_rpc_open_buffer, 0},
    {PB__REQUEST__METHOD_RELEASE_BUFFER, gbd_rpc_release_buffer, 0},
    {PB__REQUEST__METHOD_WRITE_BUFFER, gbd_rpc_write_buffer, WAITS},
    {PB__REQUEST__METHOD_READ_BUFFER, gbd_rpc_read_buffer, WAITS},
    {PB__REQUEST__METHOD_LIST_BUFFERS, gbd_rpc_list_buffers, 0},
    {PB__REQUEST__METHOD_NAME_BUFFER, gbd_rpc_name_buffer, WAITS},
    {PB__REQUEST__METHOD_REMOVE_BUFFER, gbd_rpc_remove_buffer, 0},
};

void gbd_session_init(gbd_session *session, gbd_client *client)
{
    *session = (gbd_session){.client = client};
    gb_list_init(&session->calls);
}

void gbd_session_close(gbd_session *session)
{
    gbd_handles_close(session->client);
    gbd_client_close(session->client);
}

void gbd_session_abandon(gbd_session *session, const gb_error *why)
{
    gb_list_each (call, &session->calls, gbd_call, link)
        call->abandon(call, why);
}

void gbd_rpc_drain(void)
{
    draining = true;
}

bool gbd_rpc_is_draining(void)
{
    return draining;
}

void gbd_call_answer(gbd_call *call)
{
    call->session->call_count -= gb_list_linked(&call->link);
    gb_list_remove(&call->link);
    gbd_timer_stop(&call->deadline);
    call->respond(call);
}

void gbd_call_fail(gbd_call *call, const gb_error *err, const char *log)
{
    call->reply.method_case = PB__REPLY__METHOD__NOT_SET;
    call->reply.error = gb_error_to_wire(&call->arena, err, log);
    call->reply_bytes = 0;
    gbd_call_answer(call);
}

void gbd_call_refuse(gbd_call *call, const gb_error *err)
{
    pb__reply__init(&call->reply);
    gbd_call_fail(call, err, NULL);
}

static void on_deadline(gbd_timer *timer)
{
    gbd_call *call = GB_OWNER(timer, gbd_call, deadline);
    gb_error err;
    gb_error_format(&err, GB_DEADLINE_EXCEEDED, false, "the deadline of %s passed",
                    gb_show_duration(call->timeout).text);
    call->abandon(call, &err);
}

static gb_status authorize(const gbd_call *call, const method *m, gb_error *err)
{
    const gbd_session *session = call->session;
    if (session->client->role == GBD_ROLE_NONE)
        return gb_fail(err, GB_UNAUTHENTICATED, "this daemon needs a token");
    if (m->admin_action)
        GB_TRY(gbd_client_require_admin(session->client, m->admin_action, err));
    if ((m->traits & STARTS_WORK) && draining && !call->outlasts_drain)
        return gb_fail_retryable(err, GB_UNAVAILABLE, "the daemon is shutting down");
    if ((m->traits & WAITS) && session->call_count >= gbd_settings->limits.requests)
        return gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED,
                                 "this connection is at its limit of %" PRIu64 " requests",
                                 gbd_settings->limits.requests);
    return GB_OK;
}

/* A method has the same field number in a Request and a Reply. */
static gb_status add_result(gbd_call *call, const method *m, gb_error *err)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&pb__reply__descriptor, m->number);
    void *result = gb_wire_new(&call->arena, field->descriptor);
    call->reply.method_case = (Pb__Reply__MethodCase)m->number;
    memcpy((char *)&call->reply + field->offset, &result, sizeof result);
    return result ? GB_OK : gb_out_of_memory(err);
}

static gb_status serve(gbd_call *call, gb_error *err)
{
    for (const method *m = METHODS; m < METHODS + GB_COUNT(METHODS); m++) {
        if (m->number == call->request->method_case) {
            GB_TRY(authorize(call, m, err));
            GB_TRY(add_result(call, m, err));
            return m->serve(call, err);
        }
    }
    if (call->request->base.n_unknown_fields)
        return gb_fail(err, GB_UNIMPLEMENTED, "the request calls no method that this daemon has");
    return gb_fail(err, GB_INVALID_ARGUMENT, "the request calls no method");
}

void gbd_call_start(gbd_call *call)
{
    pb__reply__init(&call->reply);
    call->reply.id = call->request->id;
    call->timeout = gb_multiply_saturating(call->request->timeout_us, GB_US);
    gb_error err;
    if (serve(call, &err) != GB_OK) {
        gbd_call_fail(call, &err, NULL);
    } else if (!call->abandon) {
        gbd_call_answer(call);
    } else {
        gb_list_append(&call->session->calls, &call->link);
        call->session->call_count++;
        if (call->timeout)
            gbd_timer_set(&call->deadline, gb_add_saturating(gb_now(), call->timeout), on_deadline);
    }
}

void gbd_call_close(gbd_call *call)
{
    if (call->release)
        call->release(call);
    if (call->fd >= 0)
        close(call->fd);
    gb_arena_free(&call->request_arena);
    gb_arena_free(&call->arena);
}
