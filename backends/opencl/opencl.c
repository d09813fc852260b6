/* The OpenCL backend's slots: an in-order command queue each. */
#include "backends/opencl/opencl.h"

#include <stdlib.h>

enum {
    POOL_SIZE = 16,
    HOST_VIEWS = 256,
};

#define LARGEST_POOLED (64 * GB_MIB)

struct gb_memory {
    cl_mem buffer;
    uint64_t capacity;
};

typedef struct host_view {
    void *host;
    uint64_t size;
    cl_mem view;
} host_view;

struct gb_slot {
    gb_device *device;
    cl_command_queue queue;
    gb_vec views;  /* cl_mem: that launches under way may still use */
    gb_vec events; /* cl_event: one for each launch under way */
    gb_memory *pool[POOL_SIZE];
    unsigned next_evicted;
    host_view host_views[HOST_VIEWS];
};

static gb_status open_slot(gb_device *device, gb_slot **out, gb_error *err)
{
    gb_slot *slot = *out = calloc(1, sizeof *slot);
    if (!slot)
        return gb_out_of_memory(err);
    cl_int result;
    slot->device = device;
    slot->queue =
        clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &result);
    return gb_cl_check(result, "create a queue", err);
}

static void destroy(gb_memory *memory)
{
    if (memory)
        clReleaseMemObject(memory->buffer);
    free(memory);
}

static gb_status allocate(gb_slot *slot, uint64_t size, gb_memory **out, gb_error *err)
{
    for (size_t i = 0; i < POOL_SIZE; i++) {
        gb_memory *pooled = slot->pool[i];
        if (pooled && pooled->capacity >= size && pooled->capacity / 2 <= size) {
            slot->pool[i] = NULL;
            *out = pooled;
            return GB_OK;
        }
    }
    gb_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return gb_out_of_memory(err);
    cl_int result;
    *memory = (gb_memory){
        clCreateBuffer(slot->device->context, CL_MEM_READ_WRITE, size, NULL, &result), size};
    if (result == CL_SUCCESS)
        *out = memory;
    else
        free(memory);
    return gb_cl_check(result, "allocate memory", err);
}

static void release(gb_slot *slot, gb_memory *memory)
{
    if (memory->capacity > LARGEST_POOLED) {
        destroy(memory);
        return;
    }
    size_t place = 0;
    while (place < POOL_SIZE && slot->pool[place])
        place++;
    if (place == POOL_SIZE)
        place = slot->next_evicted++ % POOL_SIZE;
    destroy(slot->pool[place]);
    slot->pool[place] = memory;
}

static gb_status copy(gb_slot *slot, gb_range to, gb_range from, gb_error *err)
{
    cl_int result;
    if (!from.memory)
        result = clEnqueueWriteBuffer(slot->queue, to.memory->buffer, CL_FALSE, to.offset, to.size,
                                      from.host, 0, NULL, NULL);
    else if (!to.memory)
        result = clEnqueueReadBuffer(slot->queue, from.memory->buffer, CL_FALSE, from.offset,
                                     to.size, to.host, 0, NULL, NULL);
    else
        result = clEnqueueCopyBuffer(slot->queue, from.memory->buffer, to.memory->buffer,
                                     from.offset, to.offset, to.size, 0, NULL, NULL);
    return gb_cl_check(result, "copy an array", err);
}

static gb_status zero(gb_slot *slot, gb_range range, gb_error *err)
{
    static const cl_uint PATTERN = 0;
    size_t unit = (range.offset | range.size) % sizeof PATTERN ? 1 : sizeof PATTERN;
    return gb_cl_check(clEnqueueFillBuffer(slot->queue, range.memory->buffer, &PATTERN, unit,
                                           range.offset, range.size, 0, NULL, NULL),
                       "clear an array", err);
}

static cl_int release_after_finish(gb_slot *slot, cl_mem view)
{
    gb_vec_append(&slot->views, &view, sizeof(cl_mem));
    return slot->views.failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

/* The daemon reuses its blocks, so the same few ranges come again and again. To PoCL a view of
 * host memory is only an address, and so it stays right even if another block is mapped there. */
static cl_int view_of_host(gb_slot *slot, gb_range range, cl_mem *view)
{
    uint64_t mixed = ((uintptr_t)range.host + range.size) * UINT64_C(0x9e3779b97f4a7c15);
    host_view *kept = &slot->host_views[(mixed >> 32) % HOST_VIEWS];
    cl_int result = CL_SUCCESS;
    if (kept->host != range.host || kept->size != range.size || !kept->view) {
        if (kept->view && (result = release_after_finish(slot, kept->view)) != CL_SUCCESS)
            return result;
        *kept = (host_view){range.host, range.size,
                            clCreateBuffer(slot->device->context, CL_MEM_USE_HOST_PTR, range.size,
                                           range.host, &result)};
    }
    *view = kept->view;
    return result;
}

/* The cl_mem that a kernel gets for an array; NULL for an empty one. */
static cl_int view_of(gb_slot *slot, gb_range range, cl_mem *view)
{
    *view = range.memory ? range.memory->buffer : NULL;
    if (!range.size || (range.memory && !range.offset))
        return CL_SUCCESS;
    if (!range.memory)
        return view_of_host(slot, range, view);
    cl_int result;
    *view = clCreateSubBuffer(range.memory->buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                              &(cl_buffer_region){range.offset, range.size}, &result);
    return result == CL_SUCCESS ? release_after_finish(slot, *view) : result;
}

static cl_int set_argument(gb_slot *slot, const gb_launch *launch, unsigned index)
{
    const gb_param *param = &launch->descriptor->params[index];
    const gb_launch_arg *arg = &launch->args[index];
    cl_kernel kernel = launch->program->kernel;
    if (param->use == GB_USE_SCALAR)
        return clSetKernelArg(kernel, index, gb_type_size(param->type), &arg->bits);
    if (param->use == GB_USE_LOCAL)
        return clSetKernelArg(kernel, index, GB_MAX(arg->range.size, 1), NULL);
    cl_mem view;
    cl_int result = view_of(slot, arg->range, &view);
    return result == CL_SUCCESS ? clSetKernelArg(kernel, index, sizeof(cl_mem), &view) : result;
}

static cl_int enqueue(gb_slot *slot, const gb_launch *launch)
{
    for (unsigned i = 0; i < launch->descriptor->param_count; i++) {
        cl_int result = set_argument(slot, launch, i);
        if (result != CL_SUCCESS)
            return result;
    }
    const gb_geometry *geometry = &launch->geometry;
    size_t threads[3];
    size_t group[3];
    for (size_t i = 0; i < 3; i++) {
        threads[i] = geometry->threads[i];
        group[i] = geometry->group[0] ? geometry->group[i] : i > 0;
    }
    for (const unsigned *width = GB_POCL_WIDTHS; !group[0] && slot->device->is_pocl; width++)
        group[0] = threads[0] % *width ? 0 : *width;

    cl_event *event = gb_vec_extend(&slot->events, sizeof(cl_event));
    if (!event)
        return CL_OUT_OF_HOST_MEMORY;
    *event = NULL;
    return clEnqueueNDRangeKernel(slot->queue, launch->program->kernel, geometry->rank, NULL,
                                  threads, group[0] ? group : NULL, 0, NULL, event);
}

static gb_status launch_kernel(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    pthread_mutex_lock(&launch->program->lock);
    cl_int result = enqueue(slot, launch);
    pthread_mutex_unlock(&launch->program->lock);
    return gb_cl_check(result, "launch the kernel", err);
}

/* Releases a launch's event, and adds its time. False if the launch failed. */
static bool retire(cl_event event, uint64_t *launch_ns)
{
    cl_int state = CL_COMPLETE;
    cl_ulong start = 0;
    cl_ulong end = 0;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(event);
    *launch_ns += end > start ? end - start : 0;
    return state >= 0;
}

static gb_status finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err)
{
    cl_int result = clFinish(slot->queue);
    /* Drivers report a kernel's bad access under many codes, CL_OUT_OF_RESOURCES among them. */
    bool faulted = result != CL_SUCCESS && slot->events.size;
    const cl_event *events = slot->events.data;
    for (size_t i = 0; i < slot->events.size / sizeof(cl_event); i++)
        faulted |= events[i] && !retire(events[i], launch_ns);
    const cl_mem *views = slot->views.data;
    for (size_t i = 0; i < slot->views.size / sizeof(cl_mem); i++)
        clReleaseMemObject(views[i]);
    gb_vec_clear(&slot->events);
    gb_vec_clear(&slot->views);
    if (faulted && result != CL_MEM_OBJECT_ALLOCATION_FAILURE)
        return gb_fail(err, GB_ABORTED, "a fault on the device (OpenCL error %d)", result);
    return gb_cl_check(result, "wait for the device", err);
}

const gb_backend gb_backend_table = {
    .version = GB_VERSION,
    .hotplug = true,
    .probe = gb_cl_probe,
    .open = gb_cl_open,
    .open_slot = open_slot,
    .compile = gb_cl_compile,
    .load = gb_cl_load,
    .unload = gb_cl_unload,
    .launch = launch_kernel,
    .finish = finish,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .zero = zero,
};
