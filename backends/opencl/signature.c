#include "backends/opencl/signature.h"

#include <stdlib.h>

#include "base/text.h"

typedef struct gb_cl_parameter parameter;

void gb_cl_signature_read(cl_kernel kernel, gb_cl_signature *found)
{
    memset(found, 0, sizeof *found);
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof found->count, &found->count, NULL);
    for (cl_uint i = 0; i < GB_MIN(found->count, GB_MAX_PARAMS); i++) {
        parameter *param = &found->params[i];
        char type[512] = "";
        clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof param->space,
                           &param->space, NULL);
        clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_TYPE_NAME, sizeof type - 1, type, NULL);
        gb_text_copy(param->type, sizeof param->type, type);
        if (strlen(type) >= sizeof param->type && strchr(type, '*'))
            param->type[sizeof param->type - 2] = '*';
    }
}

/* The element type behind a name such as "float4*"; GB_TYPE_NONE for a typedef or a struct. */
static gb_type element_type(const char *name, size_t *lanes)
{
    static const struct {
        const char *name;
        gb_type type;
    } TYPES[] = {{"char", GB_I8},  {"short", GB_I16},  {"int", GB_I32},   {"long", GB_I64},
                 {"uchar", GB_U8}, {"ushort", GB_U16}, {"uint", GB_U32},  {"ulong", GB_U64},
                 {"half", GB_F16}, {"float", GB_F32},  {"double", GB_F64}};
    for (size_t i = 0; i < GB_COUNT(TYPES); i++) {
        const char *rest = gb_text_after(name, TYPES[i].name);
        if (rest && !rest[strspn(rest, "0123456789*")]) {
            *lanes = !gb_is_digit(*rest) ? 1 : *rest == '3' ? 4 : strtoul(rest, NULL, 10);
            return TYPES[i].type;
        }
    }
    return GB_TYPE_NONE;
}

static bool suits(const parameter *found, const gb_param *param, size_t value_size)
{
    bool is_value = found->space == CL_KERNEL_ARG_ADDRESS_PRIVATE;
    bool is_local = found->space == CL_KERNEL_ARG_ADDRESS_LOCAL;
    bool is_constant = found->space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
    if (is_value != (value_size > 0) || is_local != (param->use == GB_USE_LOCAL) ||
        (is_constant && gb_param_is_written(param)) || (!is_value && !strchr(found->type, '*')))
        return false;
    size_t lanes = 1;
    gb_type type = element_type(found->type, &lanes);
    if (type == GB_TYPE_NONE)
        return true;
    if (is_value && value_size != lanes * gb_type_size(type))
        return false;
    bool is_raw =
        param->passing == GB_PASS_FIELD || param->passing == GB_PASS_BYTES ||
        (!is_value && (gb_type_size(type) == 1 || (param->type == GB_U8 && param->loose)));
    /* Kernels handle 16-bit floats as ushort, and are loose about the sign of a count. */
    bool same_kind = gb_type_is_integer(type) == gb_type_is_integer(param->type) ||
                     param->type == GB_F16 || param->type == GB_BF16;
    return is_raw || (is_local && param->type == GB_U8) ||
           (same_kind && gb_type_size(type) == gb_type_size(param->type));
}

gb_status gb_cl_signature_check(const gb_cl_signature *found, const gb_source *source,
                                gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    for (unsigned i = 0; i < GB_MIN(found->count, GB_MAX_PARAMS); i++) {
        const char *type = found->params[i].type;
        if ((gb_text_after(type, "image") && gb_text_ends_with(type, "_t")) ||
            strcmp(type, "sampler_t") == 0)
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "parameter %u of %s is %s; images and samplers are not supported", i + 1,
                           impl->entry, type);
    }
    if (found->count != impl->formal_count)
        return gb_wrong_param_count(source, found->count, err);
    for (unsigned i = 0; i < found->count; i++) {
        const gb_formal *formal = &impl->formals[i];
        if (found->params[i].space &&
            !suits(&found->params[i], &source->descriptor->params[formal->first], formal->size))
            return gb_wrong_param(source, i, found->params[i].type, err);
    }
    return GB_OK;
}
