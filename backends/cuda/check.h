#pragma once

#include <cuda_runtime_api.h>

#include "base/error.h"

/* The one translator of the CUDA Runtime's errors. Returns GB_OK for cudaSuccess. */
gb_status gb_cuda_check(cudaError_t result, const char *action, gb_error *err);

#define GB_CUDA_TRY(call, action, err) GB_TRY(gb_cuda_check(call, action, err))
