#include "backends/backend.h"

#include <inttypes.h>

void gb_uuid_show(const unsigned char bytes[16], char text[48])
{
    for (int i = 0; i < 16; i++) {
        bool dash = i == 4 || i == 6 || i == 8 || i == 10;
        text += snprintf(text, 4, "%s%02x", dash ? "-" : "", bytes[i]);
    }
}

const void *gb_formal_value(const gb_launch *launch, const gb_formal *formal, void *room)
{
    const gb_param *params = launch->descriptor->params;
    if (params[formal->first].passing == GB_PASS_BYTES)
        return launch->args[formal->first].range.host;
    if (formal->count == 1)
        return &launch->args[formal->first].bits;
    memset(room, 0, formal->size);
    size_t end = 0;
    for (unsigned i = formal->first; i < formal->first + formal->count; i++) {
        size_t offset = gb_field_offset(end, params[i].type);
        end = offset + gb_type_size(params[i].type);
        memcpy((char *)room + offset, &launch->args[i].bits, end - offset);
    }
    return room;
}

gb_gemm gb_gemm_of(const gb_launch *launch)
{
    const uint64_t *a = launch->args[0].shape;
    const uint64_t *b = launch->args[1].shape;
    const uint64_t *c = launch->args[2].shape;
    bool agree = a[1] == b[0] && c[0] == a[0] && c[1] == b[1];
    return (gb_gemm){a[0], a[1], b[1],
                     agree && a[0] && a[1] && b[1] && (a[0] | a[1] | b[1]) <= INT32_MAX};
}

gb_status gb_cuda_dimensions(const gb_geometry *geometry, size_t most_shared, unsigned grid[3],
                             unsigned block[3], gb_error *err)
{
    for (unsigned i = 0; i < 3; i++) {
        uint64_t groups = geometry->threads[i] / geometry->group[i];
        if (groups > (i ? UINT16_MAX : INT32_MAX) || gb_shape_elements(geometry->group, 3) > 1024)
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "CUDA cannot launch %" PRIu64
                           " groups in dimension %u of %s threads each",
                           groups, i, gb_shape_show(geometry->group, geometry->rank).text);
        grid[i] = (unsigned)groups;
        block[i] = (unsigned)geometry->group[i];
    }
    if (geometry->shared > most_shared)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "it asks for %" PRIu64 " bytes of shared memory, and can have %zu",
                       geometry->shared, most_shared);
    return GB_OK;
}

gb_status gb_check_symbol(const gb_launch *launch, unsigned index, size_t size, gb_error *err)
{
    if (launch->args[index].range.size > size)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%s has %" PRIu64 " bytes, but its __constant__ array has room for %zu",
                       launch->descriptor->params[index].name, launch->args[index].range.size,
                       size);
    return GB_OK;
}

gb_status gb_wrong_param_count(const gb_source *source, size_t found, gb_error *err)
{
    return gb_fail(err, GB_INVALID_ARGUMENT, "%s takes %zu parameters, but %u args are declared",
                   source->implementation->entry, found, source->implementation->formal_count);
}

gb_status gb_wrong_param(const gb_source *source, unsigned index, const char *found, gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    const gb_param *param = &source->descriptor->params[impl->formals[index].first];
    gb_status status =
        gb_fail(err, GB_INVALID_ARGUMENT, "parameter %u of %s is %s, but is declared as ",
                index + 1, impl->entry, found);
    if (param->field_count && impl->target != GB_TARGET_NATIVE)
        gb_error_append(err, "a struct of %zu bytes", impl->formals[index].size);
    else
        gb_error_append(err, "'%s'", param->declaration);
    return status;
}
