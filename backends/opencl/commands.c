/* Copies, clears and launches, on a slot's current queue. */
#include "backends/opencl/slot.h"
#include "base/units.h"

/* A copy or a fill takes device memory by its offset, and host memory through a view. */
static cl_int locate(gb_slot *slot, gb_range range, cl_mem *buffer, size_t *offset)
{
    *offset = range.memory ? range.offset : 0;
    range.offset = 0;
    return gb_cl_view(slot, range, buffer);
}

gb_status gb_cl_copy(gb_slot *slot, gb_range to, gb_range from, gb_error *err)
{
    cl_mem source;
    cl_mem target;
    size_t source_offset;
    size_t target_offset;
    cl_int result;
    if (to.memory && !from.memory)
        result = clEnqueueWriteBuffer(slot->queue, to.memory->buffer, CL_FALSE, to.offset, to.size,
                                      from.host, 0, NULL, gb_cl_event(slot, NULL));
    else if (from.memory && !to.memory)
        result = clEnqueueReadBuffer(slot->queue, from.memory->buffer, CL_FALSE, from.offset,
                                     to.size, to.host, 0, NULL, gb_cl_event(slot, NULL));
    else if ((result = locate(slot, from, &source, &source_offset)) == CL_SUCCESS &&
             (result = locate(slot, to, &target, &target_offset)) == CL_SUCCESS)
        result = clEnqueueCopyBuffer(slot->queue, source, target, source_offset, target_offset,
                                     to.size, 0, NULL, gb_cl_event(slot, NULL));
    return gb_cl_check(result, "copy an array", err);
}

gb_status gb_cl_zero(gb_slot *slot, gb_range range, gb_error *err)
{
    static const cl_uint PATTERN = 0;
    cl_mem buffer;
    size_t offset;
    cl_int result = locate(slot, range, &buffer, &offset);
    size_t unit =
        (offset | range.size | (uintptr_t)range.host) % sizeof PATTERN ? 1 : sizeof PATTERN;
    if (result == CL_SUCCESS)
        result = clEnqueueFillBuffer(slot->queue, buffer, &PATTERN, unit, offset, range.size, 0,
                                     NULL, gb_cl_event(slot, NULL));
    return gb_cl_check(result, "clear an array", err);
}

static cl_int set_argument(gb_slot *slot, cl_kernel kernel, const gb_launch *launch, unsigned index)
{
    const gb_formal *formal = &launch->implementation->formals[index];
    const gb_launch_arg *arg = &launch->args[formal->first];
    uint64_t room[GB_MAX_PARAMS];
    if (formal->size)
        return clSetKernelArg(kernel, index, formal->size, gb_formal_value(launch, formal, room));
    if (launch->descriptor->params[formal->first].use == GB_USE_LOCAL)
        return clSetKernelArg(kernel, index, GB_MAX(arg->range.size, 1), NULL);
    cl_mem view;
    cl_int result = gb_cl_view(slot, arg->range, &view);
    return result == CL_SUCCESS ? clSetKernelArg(kernel, index, sizeof(cl_mem), &view) : result;
}

/* PoCL aborts when a launch has more local memory than it offers. */
static gb_status check_local_memory(const gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < launch->descriptor->param_count; i++)
        if (launch->descriptor->params[i].use == GB_USE_LOCAL)
            total += gb_round_up(launch->args[i].range.size, 128);
    if (total > slot->device->local_size)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "it needs %s of local memory, and the device has %s",
                       gb_show_size(total).text, gb_show_size(slot->device->local_size).text);
    return GB_OK;
}

/* Leaves `group[0]` at 0 if the driver is to choose. */
static void choose_group(const gb_slot *slot, const gb_launch *launch, size_t group[3])
{
    const gb_geometry *geometry = &launch->geometry;
    for (size_t i = 0; i < 3; i++)
        group[i] = geometry->group[0] ? geometry->group[i] : i > 0;
    if (!group[0] && launch->program->required_group[0])
        memcpy(group, launch->program->required_group, 3 * sizeof *group);
    for (const unsigned *width = GB_POCL_WIDTHS; !group[0] && slot->device->is_pocl; width++)
        group[0] = geometry->threads[0] % *width ? 0 : *width;
}

static gb_status enqueue(gb_slot *slot, cl_kernel kernel, const gb_launch *launch,
                         const size_t group[3], gb_error *err)
{
    for (unsigned i = 0; i < launch->implementation->formal_count; i++) {
        cl_int result = set_argument(slot, kernel, launch, i);
        if (result == CL_INVALID_ARG_SIZE)
            return gb_wrong_param(&(gb_source){launch->descriptor, launch->implementation, NULL}, i,
                                  "of another size", err);
        GB_TRY(gb_cl_check(result, "launch the kernel", err));
    }
    const gb_geometry *geometry = &launch->geometry;
    size_t offset[3];
    size_t threads[3];
    for (size_t i = 0; i < 3; i++) {
        offset[i] = geometry->offset[i];
        threads[i] = geometry->threads[i];
    }
    return gb_cl_check(clEnqueueNDRangeKernel(slot->queue, kernel, geometry->rank, offset, threads,
                                              group[0] ? group : NULL, 0, NULL,
                                              gb_cl_event(slot, launch)),
                       "launch the kernel", err);
}

/* It is over when this returns. */
static gb_status run_on_twin(gb_slot *slot, const gb_launch *launch, const size_t group[3],
                             gb_error *err)
{
    gb_timing *node = slot->twin->watched = slot->watched;
    if (node)
        node->awaited = true;
    gb_status status = enqueue(slot->twin, launch->program->twin->kernel, launch, group, err);
    gb_status ended = gb_cl_finish(slot->twin, &slot->twin_ns, status == GB_OK ? err : NULL);
    if (node)
        node->awaited = ended != GB_OK;
    return status == GB_OK ? ended : status;
}

gb_status gb_cl_launch(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    if (launch->program->uses_blas && gb_gemm_of(launch).suits_blas)
        return gb_cl_sgemm(slot, launch, err);
    GB_TRY(check_local_memory(slot, launch, err));
    size_t group[3];
    choose_group(slot, launch, group);
    if (gb_cl_suits_twin(slot, launch, group))
        return run_on_twin(slot, launch, group, err);
    pthread_mutex_lock(&launch->program->lock);
    gb_status status = enqueue(slot, launch->program->kernel, launch, group, err);
    pthread_mutex_unlock(&launch->program->lock);
    return status;
}
