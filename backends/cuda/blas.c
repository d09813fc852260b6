/* The `sgemm` routine through cuBLAS, where this build and this machine have it. It is loaded only
 * when a kernel asks, since it is large. */
#include "backends/cuda/cuda.h"

#ifdef GB_HAVE_CUBLAS
#include <cublas_v2.h>
#include <dlfcn.h>
#include <pthread.h>

static struct {
    __typeof__(cublasCreate_v2) *create;
    __typeof__(cublasSetStream_v2) *set_stream;
    __typeof__(cublasSgemm_v2) *sgemm;
} cublas;

static void find_library(void)
{
    char name[32];
    snprintf(name, sizeof name, "libcublas.so.%d", CUBLAS_VER_MAJOR);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    void *symbols[] = {dlsym(library, "cublasCreate_v2"), dlsym(library, "cublasSetStream_v2"),
                       dlsym(library, "cublasSgemm_v2")};
    if (symbols[0] && symbols[1])
        memcpy(&cublas, symbols, sizeof cublas);
}

bool gb_cuda_has_sgemm(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_library);
    return cublas.sgemm;
}

gb_status gb_cuda_sgemm(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    static const float ONE = 1;
    static const float ZERO = 0;
    gb_gemm sizes = gb_gemm_of(launch);
    void *arrays[3];
    for (size_t i = 0; i < GB_COUNT(arrays); i++)
        arrays[i] = gb_cuda_address(launch->args[i].range);
    cublasStatus_t result = slot->blas ? CUBLAS_STATUS_SUCCESS : cublas.create(&slot->blas);
    if (result == CUBLAS_STATUS_SUCCESS)
        result = cublas.set_stream(slot->blas, slot->stream);
    /* It takes columns, so this is the transposed product, B'A'. */
    if (result == CUBLAS_STATUS_SUCCESS)
        result = cublas.sgemm(slot->blas, CUBLAS_OP_N, CUBLAS_OP_N, (int)sizes.n, (int)sizes.m,
                              (int)sizes.k, &ONE, arrays[1], (int)sizes.n, arrays[0], (int)sizes.k,
                              &ZERO, arrays[2], (int)sizes.n);
    if (result == CUBLAS_STATUS_SUCCESS)
        return GB_OK;
    return gb_fail(err,
                   result == CUBLAS_STATUS_ALLOC_FAILED ? GB_RESOURCE_EXHAUSTED : GB_UNAVAILABLE,
                   "cannot multiply: cuBLAS error %d", result);
}
#else
bool gb_cuda_has_sgemm(void)
{
    return false;
}

gb_status gb_cuda_sgemm(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    (void)slot;
    (void)launch;
    return gb_fail(err, GB_INTERNAL, "this build has no cuBLAS");
}
#endif
