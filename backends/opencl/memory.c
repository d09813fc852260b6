/* A slot's pool of device memory, and the views through which commands reach any range. */
#include <stdlib.h>

#include "backends/opencl/slot.h"

#define LARGEST_POOLED (64 * GB_MIB)

static void destroy(gb_memory *memory)
{
    if (memory)
        clReleaseMemObject(memory->buffer);
    free(memory);
}

gb_status gb_cl_allocate(gb_slot *slot, uint64_t size, gb_memory **out, gb_error *err)
{
    for (size_t i = 0; i < GB_CL_POOL_SIZE; i++) {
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

void gb_cl_release(gb_slot *slot, gb_memory *memory)
{
    if (memory->capacity > LARGEST_POOLED || slot->device->is_debugger) {
        destroy(memory);
        return;
    }
    size_t place = 0;
    while (place < GB_CL_POOL_SIZE && slot->pool[place])
        place++;
    if (place == GB_CL_POOL_SIZE)
        place = slot->next_evicted++ % GB_CL_POOL_SIZE;
    destroy(slot->pool[place]);
    slot->pool[place] = memory;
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
    gb_host_view *kept = &slot->host_views[(mixed >> 32) % GB_CL_HOST_VIEWS];
    cl_int result = CL_SUCCESS;
    if (kept->host != range.host || kept->size != range.size || !kept->view) {
        if (kept->view && (result = release_after_finish(slot, kept->view)) != CL_SUCCESS)
            return result;
        *kept = (gb_host_view){range.host, range.size,
                               clCreateBuffer(slot->device->context, CL_MEM_USE_HOST_PTR,
                                              range.size, range.host, &result)};
    }
    *view = kept->view;
    return result;
}

cl_int gb_cl_view(gb_slot *slot, gb_range range, cl_mem *view)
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

void gb_cl_release_views(gb_slot *slot)
{
    const cl_mem *views = slot->views.data;
    for (size_t i = 0; i < slot->views.size / sizeof(cl_mem); i++)
        clReleaseMemObject(views[i]);
    gb_vec_clear(&slot->views);
}
