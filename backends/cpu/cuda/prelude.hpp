// CUDA C for the host's C++ compiler. This comes before the kernel's source.
//
// translate.c deals with __global__, __device__, __shared__ and __constant__ after the preprocessor
// has run, and tells whether the kernel needs `gb_has_barrier`.
#pragma once
#pragma GCC system_header

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>
#include <utility>

#include "module.h"

#include "vectors.hpp"

#include "block.hpp"

#include "half.hpp"
#include "intrinsics.hpp"

#include "atomics.hpp"
#include "launch.hpp"
#include "warp.hpp"

#define __CUDACC__ 1
#define __CUDA_ARCH__ 750
#define CUDART_VERSION 12080
#define CUDA_VERSION 12080
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_assume(condition) ((void)0)

// For what host code leaves outside its functions.
typedef enum cudaError {
    cudaSuccess
} cudaError_t;
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
// clang-format off
namespace nvcuda { namespace wmma {} }
namespace cub {}
namespace thrust {}
// clang-format on
