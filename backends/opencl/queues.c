/* A slot's queues, and the wait for them. */
#include <stdlib.h>

#include "backends/opencl/slot.h"

typedef struct command {
    cl_event event; /* NULL if it could not be enqueued */
    gb_timing *timing;
    bool is_launch;
    gb_pace *pace; /* to teach, or NULL */
    uint64_t bulk;
} command;

gb_status gb_cl_branch(gb_slot *slot, unsigned index, gb_error *err)
{
    cl_int result = CL_SUCCESS;
    if (!slot->queues[index])
        slot->queues[index] = clCreateCommandQueue(slot->device->context, slot->device->id,
                                                   CL_QUEUE_PROFILING_ENABLE, &result);
    GB_TRY(gb_cl_check(result, "create a queue", err));
    slot->queue = slot->queues[index];
    slot->used_queues |= 1U << index;
    return GB_OK;
}

static gb_status open_slot(gb_device *device, gb_slot **out, gb_error *err)
{
    gb_slot *slot = *out = calloc(1, sizeof *slot);
    if (!slot)
        return gb_out_of_memory(err);
    slot->device = device;
    return gb_cl_branch(slot, 0, err);
}

gb_status gb_cl_open_slot(gb_device *device, gb_slot **out, gb_error *err)
{
    GB_TRY(open_slot(device, out, err));
    return device->twin ? open_slot(device->twin, &(*out)->twin, err) : GB_OK;
}

void gb_cl_watch(gb_slot *slot, gb_timing *timing)
{
    slot->watched = timing;
}

cl_event *gb_cl_event(gb_slot *slot, const gb_launch *launch)
{
    slot->has_work = true;
    command *next = launch || slot->watched ? gb_vec_extend(&slot->commands, sizeof *next) : NULL;
    if (!next)
        return NULL;
    *next = (command){NULL, slot->watched, launch != NULL};
    if (launch && launch->program->twin) {
        next->pace = &launch->program->pace;
        next->bulk = gb_cl_bulk(launch);
    }
    return &next->event;
}

gb_status gb_cl_signal(gb_slot *slot, gb_error *err)
{
    cl_event *event = gb_vec_extend(&slot->signals, sizeof(cl_event));
    if (!event)
        return gb_out_of_memory(err);
    *event = NULL;
    GB_TRY(
        gb_cl_check(clEnqueueMarkerWithWaitList(slot->queue, 0, NULL, event), "order nodes", err));
    return gb_cl_check(clFlush(slot->queue), "order nodes", err); /* or a wait may never end */
}

gb_status gb_cl_wait(gb_slot *slot, size_t signal, gb_error *err)
{
    const cl_event *signals = slot->signals.data;
    return gb_cl_check(clEnqueueBarrierWithWaitList(slot->queue, 1, &signals[signal], NULL),
                       "order nodes", err);
}

static cl_int state_of(cl_event event)
{
    cl_int state = CL_COMPLETE;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state;
}

/* Stops at the first that fails. */
static void await_nodes(const command *commands, size_t count)
{
    for (const command *c = commands; c < commands + count; c++) {
        if (!c->event || !c->timing || state_of(c->event) == CL_COMPLETE)
            continue;
        c->timing->awaited = true;
        if (clWaitForEvents(1, &c->event) != CL_SUCCESS)
            return;
        c->timing->awaited = false;
    }
}

/* Releases a command's event, and counts its time. False if it failed. */
static bool retire(const gb_slot *slot, const command *c, uint64_t *launch_ns)
{
    cl_int state = state_of(c->event);
    cl_ulong start = 0;
    cl_ulong end = 0;
    clGetEventProfilingInfo(c->event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(c->event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(c->event);
    *launch_ns += c->is_launch && end > start ? end - start : 0;
    if (c->pace && end >= start)
        gb_pace_learn(c->pace, c->bulk, end - start, !slot->twin, gb_now());
    if (c->timing)
        gb_timing_add(c->timing, start, end);
    return state >= 0;
}

static cl_int finish_queues(gb_slot *slot)
{
    cl_int result = CL_SUCCESS;
    unsigned used = slot->used_queues;
    slot->used_queues = 0;
    for (unsigned i = 0; i < GB_BRANCHES; i++) {
        cl_int own = used & (1U << i) ? clFinish(slot->queues[i]) : CL_SUCCESS;
        result = result == CL_SUCCESS ? own : result;
        slot->used_queues |= slot->queues[i] == slot->queue ? 1U << i : 0;
    }
    return result;
}

gb_status gb_cl_finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err)
{
    const command *commands = slot->commands.data;
    size_t count = slot->commands.size / sizeof *commands;
    await_nodes(commands, count);
    cl_int result = finish_queues(slot);
    bool faulted = false;
    for (size_t i = 0; i < count; i++) {
        /* Drivers report a kernel's bad access under many codes, CL_OUT_OF_RESOURCES among them. */
        faulted |= commands[i].is_launch && result != CL_SUCCESS;
        faulted |= commands[i].event && !retire(slot, &commands[i], launch_ns);
    }
    const cl_event *signals = slot->signals.data;
    for (size_t i = 0; i < slot->signals.size / sizeof(cl_event); i++)
        if (signals[i])
            clReleaseEvent(signals[i]);
    *launch_ns += slot->twin_ns;
    slot->twin_ns = 0;
    slot->has_work = false;
    bool starved = slot->commands.failed;
    gb_vec_clear(&slot->commands);
    gb_vec_clear(&slot->signals);
    gb_cl_release_views(slot);
    if (faulted && result != CL_MEM_OBJECT_ALLOCATION_FAILURE)
        return gb_fail(err, GB_ABORTED, "a fault on the device (OpenCL error %d)", result);
    return starved ? gb_out_of_memory(err) : gb_cl_check(result, "wait for the device", err);
}
