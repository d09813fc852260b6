/* The methods that add, remove and warm kernels. */
#include "daemon/catalog/change.h"
#include "daemon/catalog/rollout.h"
#include "daemon/rpc/call.h"
#include "daemon/rpc/describe.h"

static void answer_with_info(gbd_call *call, const char *id, Pb__KernelInfo **info)
{
    gb_error err;
    if (gbd_describe(&call->arena, id, info, &err) == GB_OK)
        gbd_call_answer(call);
    else
        gbd_call_fail(call, &err, NULL);
}

static void on_changed(void *context, const gb_error *err, const char *log)
{
    gbd_call *call = context;
    if (err)
        gbd_call_fail(call, err, log);
    else if (call->request->method_case == PB__REQUEST__METHOD_ADD_KERNEL)
        answer_with_info(call, call->request->add_kernel->kernel->id,
                         &call->reply.add_kernel->kernel);
    else
        gbd_call_answer(call);
}

static void abandon_change(gbd_call *call, const gb_error *why)
{
    gbd_change_abandon(call->state);
    gbd_call_fail(call, why, NULL);
}

static gb_status start_change(gbd_call *call, const char *id, gbd_kernel *kernel, gb_error *err)
{
    call->state = gbd_change_start(
        &(gbd_change_request){id, kernel, GBD_ADDED, call->session->client, on_changed, call});
    call->abandon = abandon_change;
    return call->state ? GB_OK : gb_out_of_memory(err);
}

gb_status gbd_rpc_add_kernel(gbd_call *call, gb_error *err)
{
    const Pb__Kernel *wire = call->request->add_kernel->kernel;
    if (!wire)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the request holds no kernel");
    gb_arena scratch = {0};
    gb_bytes packed;
    gbd_kernel *kernel = NULL;
    packed.data = gb_wire_pack(&scratch, &wire->base, &packed.size);
    gb_status status = packed.data ? gbd_kernel_new(packed, &kernel, err) : gb_out_of_memory(err);
    gb_arena_free(&scratch);
    if (status == GB_OK)
        status = start_change(call, NULL, kernel, err);
    gbd_kernel_release(kernel);
    return status;
}

gb_status gbd_rpc_remove_kernel(gbd_call *call, gb_error *err)
{
    return start_change(call, call->request->remove_kernel->id, NULL, err);
}

typedef struct warming {
    gbd_rollout rollout;
    gbd_call *call;
} warming;

static void on_warmed(gbd_rollout *rollout)
{
    gbd_call *call = GB_OWNER(rollout, warming, rollout)->call;
    gb_error err;
    const char *log;
    if (gbd_rollout_outcome(rollout, &log, &err) == GB_OK)
        answer_with_info(call, call->request->warm_kernel->id, &call->reply.warm_kernel->kernel);
    else
        gbd_call_fail(call, &err, log);
}

static void stop_warming(gbd_call *call)
{
    gbd_rollout_close(call->state);
}

static void abandon_warming(gbd_call *call, const gb_error *why)
{
    stop_warming(call);
    gbd_call_fail(call, why, NULL);
}

gb_status gbd_rpc_warm_kernel(gbd_call *call, gb_error *err)
{
    const char *id = call->request->warm_kernel->id;
    gbd_kernel *kernel;
    GB_TRY(gbd_catalog_resolve(id, &kernel, err));
    warming *self = gb_arena_alloc(&call->arena, sizeof *self);
    if (!self)
        return gb_out_of_memory(err);
    self->call = call;
    call->state = &self->rollout;
    call->abandon = abandon_warming;
    call->release = stop_warming;
    GB_TRY(gbd_rollout_start(&self->rollout, GBD_JOB_WARM, kernel, call->session->client, on_warmed,
                             err));
    if (!self->rollout.count)
        return gb_fail(err, GB_FAILED_PRECONDITION, "no device can run %s", id);
    return GB_OK;
}
