/* Stands in for the CUDA Runtime, so that the CUDA backend's host code runs without a GPU. It does
 * not run CUDA C: each built-in kernel is a plain loop here.
 *
 * A stream does nothing until somebody waits for it. So staging memory that is reused, or read, too
 * early gives a wrong result. */
#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "base/vec.h"

typedef union word {
    float *floats;
    uint64_t number;
    float real;
} word;

typedef struct kernel {
    const char *name;
    size_t sizes[8]; /* of its parameters */
    void (*run)(const word *args);
} kernel;

typedef struct operation {
    void *to;
    const void *from; /* NULL to clear */
    size_t size;
    const kernel *kernel;
    word args[8];
    cudaStream_t awaited; /* and in it, the position `size` */
} operation;

struct CUstream_st {
    gb_vec operations;
    size_t done, forgotten;
};

struct CUevent_st {
    cudaStream_t stream;
    size_t position;
    bool timed;
};

static void vector_add(const word *args)
{
    for (uint64_t i = 0; i < args[3].number; i++)
        args[2].floats[i] = args[0].floats[i] + args[1].floats[i];
}

static void vector_sum(const word *args)
{
    for (uint64_t row = 0, n = args[5].number; row < args[4].number; row++) {
        double total = 0;
        for (uint64_t i = 0; i < n; i++)
            total += args[0].floats[row * n + i];
        args[1].floats[row] = (float)total;
    }
}

static void saxpy(const word *args)
{
    for (uint64_t i = 0; i < args[3].number; i++)
        args[2].floats[i] += args[0].real * args[1].floats[i];
}

static const kernel KERNELS[] = {
    {"saxpy", {4, 8, 8, 8}, saxpy},
    {"vector_add", {8, 8, 8, 8}, vector_add},
    {"vector_sum", {8, 8, 8, 8, 8, 8, 4}, vector_sum},
};

static size_t queued(cudaStream_t stream)
{
    return stream->forgotten + stream->operations.size / sizeof(operation);
}

// NOLINTNEXTLINE(misc-no-recursion): a stream waits only for what was enqueued before
static cudaError_t run_until(cudaStream_t stream, size_t position)
{
    for (; stream->done < position; stream->done++) {
        const operation *op =
            (operation *)stream->operations.data + (stream->done - stream->forgotten);
        if (op->awaited)
            run_until(op->awaited, op->size);
        else if (op->kernel)
            op->kernel->run(op->args);
        else if (op->from)
            memcpy(op->to, op->from, op->size);
        else
            memset(op->to, 0, op->size);
    }
    return cudaSuccess;
}

static cudaError_t enqueue(cudaStream_t stream, operation op)
{
    gb_vec_append(&stream->operations, &op, sizeof op);
    return cudaSuccess;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-unused-parameters)
#pragma GCC diagnostic ignored "-Wunused-parameter"

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    run_until(stream, queued(stream));
    stream->forgotten = stream->done;
    gb_vec_clear(&stream->operations);
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    /* Running a graph's nodes as they are waited for would hide a missing wait between streams. */
    return event->timed || !event->stream ? cudaSuccess : run_until(event->stream, event->position);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return event->stream && event->stream != stream
               ? enqueue(stream, (operation){.size = event->position, .awaited = event->stream})
               : cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    *event = calloc(1, sizeof **event);
    (*event)->timed = !(flags & cudaEventDisableTiming);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    *event = (struct CUevent_st){stream, queued(stream), event->timed};
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return enqueue(stream, (operation){to, from, size});
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
{
    return enqueue(stream, (operation){to, NULL, size});
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **args,
                             size_t shared, cudaStream_t stream)
{
    operation op = {.kernel = function};
    for (size_t i = 0; op.kernel->sizes[i]; i++)
        memcpy(&op.args[i], args[i], op.kernel->sizes[i]);
    return grid.x && block.x == 256 ? enqueue(stream, op) : cudaErrorInvalidConfiguration;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code,
                                enum cudaJitOption *options, void **values, unsigned count,
                                enum cudaLibraryOption *more, void **more_values,
                                unsigned more_count)
{
    *library = NULL;
    return memcmp(code, "\177ELF", 4) == 0 ? cudaSuccess : cudaErrorInvalidKernelImage;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *found, cudaLibrary_t library, const char *name)
{
    for (size_t i = 0; i < GB_COUNT(KERNELS); i++) {
        *found = gb_unconst(&KERNELS[i]);
        if (strcmp(KERNELS[i].name, name) == 0)
            return cudaSuccess;
    }
    return cudaErrorSymbolNotFound;
}

cudaError_t cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset, size_t *size)
{
    *offset = 0;
    *size = ((const kernel *)function)->sizes[index];
    return *size ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function)
{
    attributes->maxThreadsPerBlock = 1024;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties = (struct cudaDeviceProp){.name = "a stand-in for CUDA",
                                          .totalGlobalMem = GB_GIB,
                                          .major = 9,
                                          .memoryPoolsSupported = 1};
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **address, size_t size)
{
    return (*address = malloc(size)) ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void *address)
{
    free(address);
    return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream)
{
    cudaStreamSynchronize(stream);
    return cudaFree(address);
}

/* The rest have nothing to do but the one expression. */
#define SUCCEEDS(declaration, effect)                                                              \
    cudaError_t declaration                                                                        \
    {                                                                                              \
        (void)(effect);                                                                            \
        return cudaSuccess;                                                                        \
    }

// clang-format off
SUCCEEDS(cudaMallocAsync(void **address, size_t size, cudaStream_t stream), cudaMalloc(address, size))
SUCCEEDS(cudaHostAlloc(void **address, size_t size, unsigned flags), cudaMalloc(address, size))
SUCCEEDS(cudaStreamCreateWithFlags(cudaStream_t *out, unsigned flags), *out = calloc(1, sizeof **out))
SUCCEEDS(cudaEventDestroy(cudaEvent_t event), cudaFree(event))
SUCCEEDS(cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute key, int value), 0)
SUCCEEDS(cudaLibraryGetGlobal(void **address, size_t *size, cudaLibrary_t from, const char *name), *address = NULL)
SUCCEEDS(cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end), *ms = 0.001F)
SUCCEEDS(cudaDriverGetVersion(int *version), *version = CUDART_VERSION)
SUCCEEDS(cudaGetDeviceCount(int *count), *count = 1)
SUCCEEDS(cudaSetDevice(int device), 0)
SUCCEEDS(cudaLibraryUnload(cudaLibrary_t library), 0)
SUCCEEDS(cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device), *pool = NULL)
SUCCEEDS(cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr key, void *value), 0)

const char *cudaGetErrorString(cudaError_t error)
// clang-format on
{
    return "an error of the stand-in";
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-unused-parameters)
