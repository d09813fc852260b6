#include "backends/kernels/native.h"
#include "base/base.h"

enum {
    LANES = 32,
    /* In elements. */
    CACHE_LINE = 16,
    STRIDE = 128,
    AHEAD = 768,
    /* Waking another thread pays off from about this many elements. */
    GRAIN = 128 * 1024,
};

typedef struct job {
    const float *x;
    float *sum;
    double *partials;
    uint64_t n, parts;
} job;

#define INLINE static inline __attribute__((always_inline))

/* The lanes are independent sums in a fixed order, so the result is the same on every processor. */
typedef double quad __attribute__((vector_size(4 * sizeof(double))));

typedef struct lanes {
    quad quads[LANES / 4];
} lanes;

INLINE void add_to_lanes(lanes *sums, const float *x, uint64_t count)
{
    for (const float *end = x + count - count % LANES; x < end; x += LANES) {
#pragma GCC unroll 8
        for (size_t q = 0; q < LANES / 4; q++) {
            const float *at = x + 4 * q;
            sums->quads[q] += (quad){(double)at[0], (double)at[1], (double)at[2], (double)at[3]};
        }
    }
}

INLINE double finish_sum(lanes *sums, const float *x, uint64_t count)
{
    add_to_lanes(sums, x, count);
    const quad *q = sums->quads;
    quad all = ((q[0] + q[1]) + (q[2] + q[3])) + ((q[4] + q[5]) + (q[6] + q[7]));
    double total = (all[0] + all[2]) + (all[1] + all[3]);
    for (uint64_t i = count - count % LANES; i < count; i++)
        total += (double)x[i];
    return total;
}

/* Shared memory has small pages, and the processor's own prefetch stops at the end of each. */
INLINE double long_sum(const float *x, uint64_t count)
{
    lanes sums = {0};
    for (; count > STRIDE; x += STRIDE, count -= STRIDE) {
        for (unsigned line = 0; line < STRIDE; line += CACHE_LINE)
            __builtin_prefetch(x + AHEAD + line);
        add_to_lanes(&sums, x, STRIDE);
    }
    return finish_sum(&sums, x, count);
}

GB_SIMD static void sum_rows(void *context, uint64_t begin, uint64_t end)
{
    const job *j = context;
    for (uint64_t row = begin; row < end; row++)
        j->sum[row] = (float)finish_sum(&(lanes){0}, j->x + row * j->n, j->n);
}

GB_SIMD static void sum_parts(void *context, uint64_t begin, uint64_t end)
{
    const job *j = context;
    uint64_t length = gb_round_up(gb_divide_up(j->n, j->parts), LANES);
    for (uint64_t i = begin; i < end; i++) {
        uint64_t start = GB_MIN(i % j->parts * length, j->n);
        j->partials[i] = long_sum(j->x + i / j->parts * j->n + start, GB_MIN(length, j->n - start));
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
