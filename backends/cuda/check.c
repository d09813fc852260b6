#include "backends/cuda/check.h"

static gb_status code_of(cudaError_t result)
{
    switch ((int)result) {
    /* A kernel caused these, and they poison the process: every later call fails. */
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
        return GB_ABORTED;
    case cudaErrorMemoryAllocation:
        return GB_RESOURCE_EXHAUSTED;
    case cudaErrorInvalidValue:
    case cudaErrorInvalidConfiguration:
    case cudaErrorLaunchOutOfResources:
    case cudaErrorSymbolNotFound:
        return GB_INVALID_ARGUMENT;
    default:
        return GB_UNAVAILABLE;
    }
}

gb_status gb_cuda_check(cudaError_t result, const char *action, gb_error *err)
{
    if (result == cudaSuccess)
        return GB_OK;
    gb_status code = code_of(result);
    if (code == GB_ABORTED)
        return gb_fail(err, code, "%s (CUDA error %d)", cudaGetErrorString(result), result);
    return gb_fail(err, code, "cannot %s: %s (CUDA error %d)", action, cudaGetErrorString(result),
                   result);
}
