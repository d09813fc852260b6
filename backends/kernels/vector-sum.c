#include "backends/kernels/native.h"
#include "base/base.h"

enum {
    LANES = 32,
    /* Waking another thread pays off from about this many elements. */
    GRAIN = 128 * 1024,
};

typedef struct job {
    const float *x;
    float *sum;
    double *partials;
    uint64_t n, parts;
} job;

/* The lanes are independent sums, so the compiler may vectorize them at any width, and the result
 * is the same on every processor. */
static inline __attribute__((always_inline)) double sum_of(const float *x, uint64_t count)
{
    double lanes[LANES] = {0};
    uint64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 32
        for (unsigned lane = 0; lane < LANES; lane++)
            lanes[lane] += (double)x[i + lane];
    }
    double total = 0;
    if (i) {
#pragma GCC unroll 8
        for (unsigned width = LANES / 2; width; width /= 2)
            for (unsigned lane = 0; lane < width; lane++)
                lanes[lane] += lanes[lane + width];
        total = lanes[0];
    }
    for (; i < count; i++)
        total += (double)x[i];
    return total;
}

GB_SIMD static void sum_rows(void *context, uint64_t begin, uint64_t end)
{
    const job *j = context;
    for (uint64_t row = begin; row < end; row++)
        j->sum[row] = (float)sum_of(j->x + row * j->n, j->n);
}

GB_SIMD static void sum_parts(void *context, uint64_t begin, uint64_t end)
{
    const job *j = context;
    uint64_t length = gb_round_up(gb_divide_up(j->n, j->parts), LANES);
    for (uint64_t i = begin; i < end; i++) {
        uint64_t start = GB_MIN(i % j->parts * length, j->n);
        j->partials[i] = sum_of(j->x + i / j->parts * j->n + start, GB_MIN(length, j->n - start));
    }
}

static gb_status execute(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    (void)state;
    (void)err;
    uint64_t rows = args[0].shape[0];
    job j = {args[0].data, args[1].data, args[2].data, args[0].shape[1], args[2].shape[1]};
    if (j.parts <= 1) {
        host->parallel_for(rows, gb_divide_up(GRAIN, j.n), sum_rows, &j);
        return GB_OK;
    }
    host->parallel_for(rows * j.parts, gb_divide_up(GRAIN, j.n / j.parts), sum_parts, &j);
    for (uint64_t row = 0; row < rows; row++) {
        double total = 0;
        for (uint64_t part = 0; part < j.parts; part++)
            total += j.partials[row * j.parts + part];
        j.sum[row] = (float)total;
    }
    return GB_OK;
}

const gb_kernel_factory gb_vector_sum = {
    .size = sizeof gb_vector_sum,
    .signature = "f32[] f32[] u64[] u32[] u64 u64 u32",
    .execute = execute,
};
