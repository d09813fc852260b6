/* A native kernel: scales each row of a matrix to a given length.
 *
 *     cc -O3 -shared -fPIC normalize.c $(pkg-config --cflags gpubridge) -lm -o normalize.so
 *     gbctl kernel add normalize.kernel
 *     gbctl run normalize x=3,4 */
#include <gpubridge_kernel.h>
#include <math.h>
#include <string.h>

/* In the order of the kernel file. */
enum {
    X,
    LENGTH
};

typedef struct rows {
    float *x;
    uint64_t n;
    float length;
} rows;

GB_SIMD static void scale_rows(void *context, uint64_t begin, uint64_t end)
{
    const rows *all = context;
    for (uint64_t r = begin; r < end; r++) {
        float *row = all->x + r * all->n;
        double squares = 0;
        for (uint64_t i = 0; i < all->n; i++)
            squares += (double)row[i] * row[i];
        float factor = squares > 0 ? (float)(all->length / sqrt(squares)) : 0;
        for (uint64_t i = 0; i < all->n; i++)
            row[i] *= factor;
    }
}

static gb_status validate(void *state, const gb_value *args, gb_error *err)
{
    (void)state;
    float length = *(const float *)args[LENGTH].data;
    if (!(length > 0))
        return gb_kernel_fail(err, GB_INVALID_ARGUMENT, "length must be above 0, not %g", length);
    return GB_OK;
}

static gb_estimate estimate(void *state, const gb_value *args)
{
    (void)state;
    return (gb_estimate){.time_ns = 2 * args[X].count};
}

static gb_status execute(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    (void)state;
    (void)err;
    rows all = {args[X].data, args[X].shape[1], *(const float *)args[LENGTH].data};
    /* Ranges of about 64K elements, so that a small job stays on one thread. */
    host->parallel_for(args[X].shape[0], 1 + 65536 / (all.n + 1), scale_rows, &all);
    return GB_OK;
}

const gb_kernel_factory *gb_kernel_entry(unsigned abi, const char *entry)
{
    static const gb_kernel_factory factory = {
        .size = sizeof factory,
        .signature = "f32[] f32",
        .validate = validate,
        .estimate = estimate,
        .execute = execute,
    };
    return abi >= GB_KERNEL_ABI && strcmp(entry, "normalize") == 0 ? &factory : NULL;
}
