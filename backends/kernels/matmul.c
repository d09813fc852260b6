/* Through OpenBLAS, where this build and this machine have it. It is loaded only for this kernel,
 * since it starts threads of its own. */
#include <dlfcn.h>

#include "backends/kernels/native.h"
#include "base/base.h"

#ifdef GB_HAVE_OPENBLAS
#include <cblas.h>

static __typeof__(cblas_sgemm) *sgemm;
#endif

enum {
    /* Waking another thread pays off from about this many products. */
    GRAIN = 256 * 1024
};

typedef struct product {
    const float *a, *b;
    float *c;
    uint64_t k, n;
} product;

GB_SIMD static void multiply_rows(void *context, uint64_t begin, uint64_t end)
{
    const product *p = context;
    for (uint64_t row = begin, n = p->n; row < end; row++) {
        float *restrict c = memset(p->c + row * n, 0, n * sizeof *c);
        for (uint64_t step = 0; step < p->k; step++) {
            const float *restrict b = p->b + step * n;
            float a = p->a[row * p->k + step];
            for (uint64_t column = 0; column < n; column++)
                c[column] += a * b[column];
        }
    }
}

static gb_status create(const gb_host *host, void **state, gb_error *err)
{
    (void)host;
    (void)state;
    (void)err;
#ifdef GB_HAVE_OPENBLAS
    void *library = sgemm ? NULL : dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, "cblas_sgemm") : NULL;
    if (symbol)
        memcpy(&sgemm, &symbol, sizeof symbol);
#endif
    return GB_OK;
}

static gb_status execute(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    (void)state;
    (void)err;
    uint64_t m = args[0].shape[0];
    product p = {args[0].data, args[1].data, args[2].data, args[1].shape[0], args[1].shape[1]};
#ifdef GB_HAVE_OPENBLAS
    if (sgemm && m && p.k && p.n) {
        sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)m, (int)p.n, (int)p.k, 1, p.a,
              (int)p.k, p.b, (int)p.n, 0, p.c, (int)p.n);
        return GB_OK;
    }
#endif
    if (p.n)
        host->parallel_for(m, gb_divide_up(GRAIN, GB_MAX(p.k, 1) * p.n), multiply_rows, &p);
    return GB_OK;
}

const gb_kernel_factory gb_matmul = {
    .size = sizeof gb_matmul,
    .signature = "f32[] f32[] f32[] i32 i32 i32",
    .create = create,
    .execute = execute,
};
