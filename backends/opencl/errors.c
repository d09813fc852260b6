#include "backends/opencl/opencl.h"

static const struct {
    cl_int result;
    gb_status code;
    const char *meaning;
} ERRORS[] = {
    {CL_DEVICE_NOT_FOUND, GB_UNAVAILABLE, "the device is gone"},
    {CL_DEVICE_NOT_AVAILABLE, GB_UNAVAILABLE, "the device is not available"},
    {CL_COMPILER_NOT_AVAILABLE, GB_FAILED_PRECONDITION, "the device has no compiler"},
    {CL_MEM_OBJECT_ALLOCATION_FAILURE, GB_RESOURCE_EXHAUSTED, "the device is out of memory"},
    {CL_OUT_OF_RESOURCES, GB_RESOURCE_EXHAUSTED, "the device is out of resources"},
    {CL_OUT_OF_HOST_MEMORY, GB_RESOURCE_EXHAUSTED, "the driver is out of memory"},
    {CL_INVALID_BUFFER_SIZE, GB_RESOURCE_EXHAUSTED, "an array is too large for the device"},
    {CL_BUILD_PROGRAM_FAILURE, GB_INVALID_ARGUMENT, "the source has errors"},
    {CL_INVALID_BUILD_OPTIONS, GB_INVALID_ARGUMENT, "the options are not valid"},
    {CL_INVALID_KERNEL_NAME, GB_INVALID_ARGUMENT, "the source has no such kernel"},
    {CL_INVALID_KERNEL_ARGS, GB_INVALID_ARGUMENT, "the arguments do not suit the kernel"},
    {CL_INVALID_ARG_SIZE, GB_INVALID_ARGUMENT, "an argument has the wrong size"},
    {CL_INVALID_ARG_VALUE, GB_INVALID_ARGUMENT, "an argument is of the wrong kind"},
    {CL_INVALID_WORK_GROUP_SIZE, GB_INVALID_ARGUMENT, "the device cannot run a group of this size"},
    {CL_INVALID_WORK_ITEM_SIZE, GB_INVALID_ARGUMENT, "the device cannot run a group of this shape"},
    {CL_INVALID_GLOBAL_WORK_SIZE, GB_INVALID_ARGUMENT, "the device cannot run so many threads"},
    {CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, GB_ABORTED, "the kernel faulted"},
};

gb_status gb_cl_check(cl_int result, const char *action, gb_error *err)
{
    if (result == CL_SUCCESS)
        return GB_OK;
    gb_status code = GB_UNAVAILABLE;
    const char *meaning = "the driver failed";
    for (size_t i = 0; i < GB_COUNT(ERRORS); i++) {
        if (ERRORS[i].result == result) {
            code = ERRORS[i].code;
            meaning = ERRORS[i].meaning;
        }
    }
    return gb_fail(err, code, "cannot %s: %s (OpenCL error %d)", action, meaning, result);
}
