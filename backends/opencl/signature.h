/* An OpenCL kernel's parameters, and whether a descriptor suits them. */
#pragma once

#include "backends/opencl/opencl.h"

typedef struct gb_cl_signature {
    cl_uint count;
    struct gb_cl_parameter {
        cl_kernel_arg_address_qualifier space; /* 0 if the driver does not tell */
        char type[44];
    } params[GB_MAX_PARAMS];
} gb_cl_signature;

void gb_cl_signature_read(cl_kernel kernel, gb_cl_signature *signature);
gb_status gb_cl_signature_check(const gb_cl_signature *signature, const gb_source *source,
                                gb_error *err);
