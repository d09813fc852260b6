#include "daemon/rpc/call.h"

#include <inttypes.h>

#include "base/units.h"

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
    const char *action; /* for "you may not ..." */
    gbd_method *serve;
    gbd_role role;
    bool starts_work;
} method;

static const method METHODS[] = {
    {PB__REQUEST__METHOD_RUN, "run a kernel", gbd_rpc_run, GBD_ROLE_RUN, true},
    {PB__REQUEST__METHOD_CANCEL, "cancel", cancel, GBD_ROLE_RUN, false},
    {PB__REQUEST__METHOD_GET_STATUS, "see the status", gbd_rpc_get_status, GBD_ROLE_RUN, false},
    {PB__REQUEST__METHOD_LIST_DEVICES, "list devices", gbd_rpc_list_devices, GBD_ROLE_RUN, false},
    {PB__REQUEST__METHOD_LIST_KERNELS, "list kernels", gbd_rpc_list_kernels, GBD_ROLE_RUN, false},
    {PB__REQUEST__METHOD_GET_KERNEL, "see a kernel", gbd_rpc_get_kernel, GBD_ROLE_RUN, false},
    {PB__REQUEST__METHOD_WARM_KERNEL, "warm a kernel", gbd_rpc_warm_kernel, GBD_ROLE_RUN, true},
    {PB__REQUEST__METHOD_ADD_KERNEL, "add a kernel", gbd_rpc_add_kernel, GBD_ROLE_ADMIN, true},
    {PB__REQUEST__METHOD_REMOVE_KERNEL, "remove a kernel", gbd_rpc_remove_kernel, GBD_ROLE_ADMIN,
     true},
};

void gbd_session_init(gbd_session *session, gbd_client *client)
{
    *session = (gbd_session){.client = client};
    gb_list_init(&session->calls);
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
    static const gb_error NO_MEMORY = {GB_RESOURCE_EXHAUSTED, true, .message = "out of memory"};
    static Pb__Error no_memory;
    const gb_error *kept = gb_arena_copy(&call->arena, err, sizeof *err);
    Pb__Error *wire = gb_arena_alloc(&call->arena, sizeof *wire);
    if (kept && wire)
        *wire = gb_error_to_wire(kept, log ? gb_arena_strdup(&call->arena, log) : NULL);
    else
        no_memory = gb_error_to_wire(&NO_MEMORY, NULL);
    call->reply.method_case = PB__REPLY__METHOD__NOT_SET;
    call->reply.error = kept && wire ? wire : &no_memory;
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
    if (m->role > session->client->role)
        return gb_fail(err, GB_PERMISSION_DENIED, "%s has the run role, and it takes admin to %s",
                       session->client->principal->name, m->action);
    if (m->starts_work && draining)
        return gb_fail_retryable(err, GB_UNAVAILABLE, "the daemon is shutting down");
    if (m->starts_work && session->call_count >= gbd_settings->limits.requests)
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
    gb_arena_free(&call->request_arena);
    gb_arena_free(&call->arena);
}
