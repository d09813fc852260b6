/* The parallel-for of native kernels. */
#pragma once

#include "gpubridge_kernel.h"

/* How many processors this process may use. */
unsigned gb_threads_available(void);

/* As gb_host describes it. Starts its threads when first it needs them. */
void gb_parallel_for(uint64_t count, uint64_t grain, gb_range_fn *body, void *context);
