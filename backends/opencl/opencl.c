/* The OpenCL backend, for the platforms that the ICD loader offers. */
#include "backends/opencl/slot.h"

const gb_backend gb_backend_table = {
    GB_CL_COMMON_ENTRIES, .hotplug = true,        .probe = gb_cl_probe,
    .open = gb_cl_open,   .finish = gb_cl_finish,
};
