/* The built-in native kernels. They use the public plugin interface and nothing more. */
#pragma once

#include "gpubridge_kernel.h"

extern const gb_kernel_factory gb_vector_sum, gb_vector_add, gb_saxpy, gb_dot, gb_matmul;

/* As gb_kernel_entry. */
const gb_kernel_factory *gb_builtin_entry(unsigned abi, const char *entry);
