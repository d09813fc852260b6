/* Loads and launches CUDA kernels. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "backends/cuda/compile.h"
#include "backends/cuda/cuda.h"

/* More dynamic shared memory than this takes asking. */
#define USUAL_SHARED (48 * GB_KIB)

struct gb_program {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    size_t most_shared;
    bool uses_blas;

    /* Streams share the constant memory, so launches that fill it take turns. */
    struct symbol {
        void *address;
        size_t size;
    } symbols[GB_MAX_PARAMS];
    pthread_mutex_t turn;
    cudaEvent_t last_launch; /* NULL if it has no symbols */
};

gb_status gb_cuda_compile(gb_device *device, const gb_source *source, gb_vec *binary, gb_vec *log,
                          gb_error *err)
{
    return gb_cuda_compile_for(source, device->architecture, binary, log, err);
}

static gb_status check_params(cudaKernel_t kernel, const gb_source *source, gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    unsigned count = 0;
    for (size_t offset, size;; count++) {
        cudaError_t result = cudaFuncGetParamInfo(kernel, count, &offset, &size);
        if (result == cudaErrorInvalidValue) /* past the last */
            break;
        GB_CUDA_TRY(result, "inspect the kernel", err);
        if (count >= impl->formal_count)
            continue;
        if (size != (impl->formals[count].size ? impl->formals[count].size : sizeof(void *))) {
            char found[32];
            snprintf(found, sizeof found, "%zu bytes", size);
            return gb_wrong_param(source, count, found, err);
        }
    }
    return count == impl->formal_count ? GB_OK : gb_wrong_param_count(source, count, err);
}

static gb_status find_symbols(const gb_descriptor *d, const char *names, gb_program *program,
                              gb_error *err)
{
    for (unsigned i = 0; i < d->param_count; i++) {
        struct symbol *symbol = &program->symbols[i];
        if (d->params[i].passing != GB_PASS_SYMBOL)
            continue;
        names += strlen(names) + 1;
        GB_CUDA_TRY(cudaLibraryGetGlobal(&symbol->address, &symbol->size, program->library, names),
                    "find a symbol", err);
        if (!program->last_launch)
            GB_CUDA_TRY(cudaEventCreateWithFlags(&program->last_launch, cudaEventDisableTiming),
                        "create an event", err);
    }
    return GB_OK;
}

static gb_status load(const gb_device *device, const gb_source *source, const char *binary,
                      gb_program *program, gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    GB_CUDA_TRY(cudaLibraryLoadData(&program->library, binary + GB_CUDA_NAMES_SIZE, NULL, NULL, 0,
                                    NULL, NULL, 0),
                "load the kernel", err);
    GB_CUDA_TRY(cudaLibraryGetKernel(&program->kernel, program->library, binary), "find the kernel",
                err);
    /* Loading is lazy. Asking for the attributes does it now, outside any job's time limit. */
    struct cudaFuncAttributes attributes = {0};
    GB_CUDA_TRY(cudaFuncGetAttributes(&attributes, program->kernel), "load the kernel", err);
    uint64_t group[3];
    if (gb_fixed_group(&impl->sizes, group) &&
        gb_shape_elements(group, 3) > (uint64_t)attributes.maxThreadsPerBlock)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "a group of %" PRIu64 " is more than the %d that the device can run",
                       gb_shape_elements(group, 3), attributes.maxThreadsPerBlock);
    size_t most = GB_MAX(device->most_shared, USUAL_SHARED);
    program->most_shared = most - GB_MIN(attributes.sharedSizeBytes, most);
    if (impl->shared.text && most > USUAL_SHARED)
        GB_CUDA_TRY(cudaFuncSetAttribute(program->kernel,
                                         cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         (int)program->most_shared),
                    "load the kernel", err);
    program->uses_blas = *impl->routine && gb_cuda_has_sgemm();
    GB_TRY(find_symbols(source->descriptor, binary, program, err));
    return check_params(program->kernel, source, err);
}

void gb_cuda_unload(gb_program *program)
{
    if (program->last_launch)
        cudaEventDestroy(program->last_launch);
    if (program->library)
        cudaLibraryUnload(program->library);
    pthread_mutex_destroy(&program->turn);
    free(program);
}

gb_status gb_cuda_load(gb_device *device, const gb_source *source, gb_bytes binary,
                       gb_program **out, gb_error *err)
{
    gb_program *program = calloc(1, sizeof *program);
    if (!program)
        return gb_out_of_memory(err);
    pthread_mutex_init(&program->turn, NULL);
    gb_status status = load(device, source, binary.data, program, err);
    if (status == GB_OK)
        *out = program;
    else
        gb_cuda_unload(program);
    return status;
}

static gb_status enqueue(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    const gb_implementation *impl = launch->implementation;
    uint64_t rooms[GB_MAX_PARAMS];
    void *params[GB_MAX_PARAMS];
    for (unsigned i = 0; i < impl->formal_count; i++) {
        const gb_formal *formal = &impl->formals[i];
        uint64_t *room = &rooms[formal->first];
        *room = (uintptr_t)gb_cuda_address(launch->args[formal->first].range);
        params[i] = formal->size ? gb_unconst(gb_formal_value(launch, formal, room)) : room;
    }
    unsigned grid[3];
    unsigned block[3];
    GB_TRY(gb_cuda_dimensions(&launch->geometry, launch->program->most_shared, grid, block, err));
    return gb_cuda_check(cudaLaunchKernel(launch->program->kernel,
                                          (dim3){grid[0], grid[1], grid[2]},
                                          (dim3){block[0], block[1], block[2]}, params,
                                          launch->geometry.shared, slot->stream),
                         "launch the kernel", err);
}

static gb_status enqueue_with_symbols(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    const gb_program *program = launch->program;
    GB_CUDA_TRY(cudaStreamWaitEvent(slot->stream, program->last_launch, 0), "fill a symbol", err);
    for (unsigned i = 0; i < launch->descriptor->param_count; i++) {
        const struct symbol *symbol = &program->symbols[i];
        gb_range range = launch->args[i].range;
        if (!symbol->address)
            continue;
        GB_TRY(gb_check_symbol(launch, i, symbol->size, err));
        if (range.size < symbol->size)
            GB_CUDA_TRY(cudaMemsetAsync(symbol->address, 0, symbol->size, slot->stream),
                        "fill a symbol", err);
        if (range.size)
            GB_CUDA_TRY(cudaMemcpyAsync(symbol->address, gb_cuda_address(range), range.size,
                                        cudaMemcpyDeviceToDevice, slot->stream),
                        "fill a symbol", err);
    }
    return enqueue(slot, launch, err);
}

gb_status gb_cuda_launch(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    gb_program *program = launch->program;
    GB_TRY(gb_cuda_begin(slot, true, err));
    if (program->uses_blas && gb_gemm_of(launch).suits_blas) {
        GB_TRY(gb_cuda_sgemm(slot, launch, err));
    } else if (program->last_launch) {
        pthread_mutex_lock(&program->turn);
        gb_status status = enqueue_with_symbols(slot, launch, err);
        cudaEventRecord(program->last_launch, slot->stream);
        pthread_mutex_unlock(&program->turn);
        GB_TRY(status);
    } else {
        GB_TRY(enqueue(slot, launch, err));
    }
    return gb_cuda_end(slot, err);
}
