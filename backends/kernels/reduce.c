/* vector-sum and dot. */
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
    const float *x, *y; /* `y` is NULL for a plain sum */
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

/* `y` is a constant NULL or known to be set, so each use compiles to a loop without a test. */
INLINE double term(const float *x, const float *y, uint64_t i)
{
    return (double)(y ? x[i] * y[i] : x[i]);
}

INLINE void add_to_lanes(lanes *sums, const float *x, const float *y, uint64_t at, uint64_t end)
{
    for (; at + LANES <= end; at += LANES) {
#pragma GCC unroll 8
        for (uint64_t i = 0; i < LANES; i += 4)
            sums->quads[i / 4] += (quad){term(x, y, at + i), term(x, y, at + i + 1),
                                         term(x, y, at + i + 2), term(x, y, at + i + 3)};
    }
}

INLINE double finish_sum(lanes *sums, const float *x, const float *y, uint64_t at, uint64_t end)
{
    add_to_lanes(sums, x, y, at, end);
    const quad *q = sums->quads;
    quad all = ((q[0] + q[1]) + (q[2] + q[3])) + ((q[4] + q[5]) + (q[6] + q[7]));
    double total = (all[0] + all[2]) + (all[1] + all[3]);
    for (at = end - (end - at) % LANES; at < end; at++)
        total += term(x, y, at);
    return total;
}

/* Shared memory has small pages, and the processor's own prefetch stops at the end of each. */
INLINE double long_sum(const float *x, const float *y, uint64_t at, uint64_t end)
{
    lanes sums = {0};
    for (; end - at > STRIDE; at += STRIDE) {
        for (unsigned line = 0; line < STRIDE; line += CACHE_LINE) {
            __builtin_prefetch(x + at + AHEAD + line);
            if (y)
                __builtin_prefetch(y + at + AHEAD + line);
        }
        add_to_lanes(&sums, x, y, at, at + STRIDE);
    }
    return finish_sum(&sums, x, y, at, end);
}

GB_SIMD static void sum_rows(void *context, uint64_t begin, uint64_t end)
{
    const job *j = context;
    for (uint64_t row = begin, at = begin * j->n; row < end; row++, at += j->n)
        j->sum[row] = (float)(j->y ? finish_sum(&(lanes){0}, j->x, j->y, at, at + j->n)
                                   : finish_sum(&(lanes){0}, j->x, NULL, at, at + j->n));
}

GB_SIMD static void sum_parts(void *context, uint64_t begin, uint64_t end)
{
    const job *j = context;
    uint64_t length = gb_round_up(gb_divide_up(j->n, j->parts), LANES);
    for (uint64_t i = begin; i < end; i++) {
        uint64_t start = GB_MIN(i % j->parts * length, j->n);
        uint64_t at = i / j->parts * j->n + start;
        uint64_t stop = at + GB_MIN(length, j->n - start);
        j->partials[i] = j->y ? long_sum(j->x, j->y, at, stop) : long_sum(j->x, NULL, at, stop);
    }
}

/* `results` are the sums and the partial sums. */
static gb_status reduce(const gb_host *host, const gb_value *x, const float *y,
                        const gb_value *results)
{
    uint64_t rows = x->shape[0];
    job j = {x->data, y, results[0].data, results[1].data, x->shape[1], results[1].shape[1]};
    if (j.parts <= 1) {
        host->parallel_for(rows, gb_divide_up(GRAIN, GB_MAX(j.n, 1)), sum_rows, &j);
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

static gb_status sum(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    (void)state;
    (void)err;
    return reduce(host, &args[0], NULL, &args[1]);
}

static gb_status dot(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    (void)state;
    (void)err;
    return reduce(host, &args[0], args[1].data, &args[2]);
}

const gb_kernel_factory gb_vector_sum = {
    .size = sizeof gb_vector_sum,
    .signature = "f32[] f32[] u64[] u32[] u64 u64 u32",
    .execute = sum,
};

const gb_kernel_factory gb_dot = {
    .size = sizeof gb_dot,
    .signature = "f32[] f32[] f32[] u64[] u32[] u64 u64 u32",
    .execute = dot,
};
