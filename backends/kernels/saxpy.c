#include "backends/kernels/native.h"

/* Waking another thread pays off from about this many elements. */
enum {
    GRAIN = 64 * 1024
};

GB_SIMD static void scale_and_add(void *context, uint64_t begin, uint64_t end)
{
    const gb_value *args = *(const gb_value **)context;
    float a = *(const float *)args[0].data;
    const float *restrict x = args[1].data;
    float *restrict y = args[2].data;
    for (uint64_t i = begin; i < end; i++)
        y[i] = a * x[i] + y[i];
}

static gb_status execute(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    (void)state;
    (void)err;
    host->parallel_for(args[2].count, GRAIN, scale_and_add, &args);
    return GB_OK;
}

const gb_kernel_factory gb_saxpy = {
    .size = sizeof gb_saxpy,
    .signature = "f32 f32[] f32[] u64",
    .execute = execute,
};
