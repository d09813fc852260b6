#include "backends/kernels/native.h"

/* Waking another thread pays off from about this many elements. */
enum {
    GRAIN = 64 * 1024
};

GB_SIMD static void add(void *context, uint64_t begin, uint64_t end)
{
    const gb_value *args = *(const gb_value **)context;
    const float *restrict a = args[0].data;
    const float *restrict b = args[1].data;
    float *restrict c = args[2].data;
    for (uint64_t i = begin; i < end; i++)
        c[i] = a[i] + b[i];
}

static gb_status execute(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    (void)state;
    (void)err;
    host->parallel_for(args[2].count, GRAIN, add, &args);
    return GB_OK;
}

const gb_kernel_factory gb_vector_add = {
    .size = sizeof gb_vector_add,
    .signature = "f32[] f32[] f32[] u64",
    .execute = execute,
};
