/* The CUDA backend: a stream for each slot, and device memory from the runtime's pool. */
#include <inttypes.h>
#include <stdlib.h>

#include "backends/cuda/nvrtc.h"
#include "backends/cuda/staging.h"
#include "base/text.h"

/* The pool keeps up to this share of the card's memory between jobs. */
enum {
    POOL_SHARE = 8
};

struct gb_device {
    int ordinal;
    int architecture;
    bool has_pool;
};

struct gb_program {
    cudaLibrary_t library;
    cudaKernel_t kernel;
};

struct gb_slot {
    const gb_device *device;
    cudaStream_t stream;
    gb_staging staging;
    cudaEvent_t first_launch, last_launch;
    bool launched;
};

/* A gb_memory is a device pointer under another name. */
static char *address_of(gb_range range)
{
    return range.memory ? (char *)range.memory + range.offset : NULL;
}

static gb_status describe(int ordinal, gb_device_facts *facts, gb_error *err)
{
    struct cudaDeviceProp properties;
    GB_CUDA_TRY(cudaGetDeviceProperties(&properties, ordinal), "query a device", err);
    *facts = (gb_device_facts){
        .provider = "cuda",
        .backend = "cuda",
        .memory_size = properties.totalGlobalMem,
        .index = (uint32_t)ordinal,
        .target = GB_TARGET_CUDA,
        .is_gpu = true,
    };
    int architecture = 10 * properties.major + properties.minor;
    gb_text_copy(facts->name, sizeof facts->name, properties.name);
    gb_uuid_show((const unsigned char *)properties.uuid.bytes, facts->uuid);
    snprintf(facts->toolchain, sizeof facts->toolchain, "nvrtc %d sm_%d", gb_nvrtc_version(),
             architecture);
    snprintf(facts->capabilities, sizeof facts->capabilities, "cuda jit profiling fp64 fp16 sm_%d",
             architecture);
    return GB_OK;
}

static gb_status cuda_probe(gb_vec *list, gb_error *err)
{
    int count = 0; /* which stays unwritten when there is no driver */
    int driver = 0;
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        return gb_fail(err, GB_UNAVAILABLE, "no NVIDIA driver is installed");
    GB_CUDA_TRY(cudaGetDeviceCount(&count), "list the devices", err);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        gb_device_facts facts;
        GB_TRY(describe(ordinal, &facts, err));
        gb_vec_append(list, &facts, sizeof facts);
    }
    return list->failed ? gb_out_of_memory(err) : GB_OK;
}

static gb_status cuda_open(const gb_device_facts *facts, gb_device **out, gb_error *err)
{
    static gb_device device;
    struct cudaDeviceProp properties;
    device.ordinal = (int)facts->index;
    GB_CUDA_TRY(cudaGetDeviceProperties(&properties, device.ordinal), "open the device", err);
    GB_CUDA_TRY(cudaSetDevice(device.ordinal), "open the device", err);
    device.architecture = 10 * properties.major + properties.minor;
    device.has_pool = properties.memoryPoolsSupported;
    *out = &device;
    if (!device.has_pool)
        return GB_OK;
    cudaMemPool_t pool;
    uint64_t kept = properties.totalGlobalMem / POOL_SHARE;
    GB_CUDA_TRY(cudaDeviceGetDefaultMemPool(&pool, device.ordinal), "get the memory pool", err);
    return gb_cuda_check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
                         "set up the memory pool", err);
}

static gb_status cuda_open_slot(gb_device *device, gb_slot **out, gb_error *err)
{
    gb_slot *slot = *out = calloc(1, sizeof *slot);
    if (!slot)
        return gb_out_of_memory(err);
    slot->device = device;
    GB_CUDA_TRY(cudaSetDevice(device->ordinal), "open the device", err); /* for this thread */
    GB_CUDA_TRY(cudaStreamCreateWithFlags(&slot->stream, cudaStreamNonBlocking), "create a stream",
                err);
    GB_CUDA_TRY(cudaEventCreateWithFlags(&slot->first_launch, 0), "create an event", err);
    GB_CUDA_TRY(cudaEventCreateWithFlags(&slot->last_launch, 0), "create an event", err);
    return gb_staging_open(&slot->staging, slot->stream, err);
}

static gb_status cuda_compile(gb_device *device, const gb_source *source, gb_vec *binary,
                              gb_vec *log, gb_error *err)
{
    return gb_nvrtc_compile(source, device->architecture, binary, log, err);
}

static gb_status check_params(cudaKernel_t kernel, const gb_source *source, gb_error *err)
{
    const gb_descriptor *d = source->descriptor;
    unsigned count = 0;
    for (size_t offset, size;; count++) {
        cudaError_t result = cudaFuncGetParamInfo(kernel, count, &offset, &size);
        if (result == cudaErrorInvalidValue) /* past the last */
            break;
        GB_CUDA_TRY(result, "inspect the kernel", err);
        if (count >= d->param_count)
            continue;
        const gb_param *param = &d->params[count];
        if (size != (param->use == GB_USE_SCALAR ? gb_type_size(param->type) : sizeof(void *))) {
            char found[32];
            snprintf(found, sizeof found, "%zu bytes", size);
            return gb_wrong_param(source, count, found, err);
        }
    }
    return count == d->param_count ? GB_OK : gb_wrong_param_count(source, count, err);
}

static gb_status load(const gb_source *source, const char *binary, gb_program *program,
                      gb_error *err)
{
    GB_CUDA_TRY(cudaLibraryLoadData(&program->library, binary + GB_CUDA_SYMBOL_SIZE, NULL, NULL, 0,
                                    NULL, NULL, 0),
                "load the kernel", err);
    GB_CUDA_TRY(cudaLibraryGetKernel(&program->kernel, program->library, binary), "find the kernel",
                err);
    /* Loading is lazy. Asking for the attributes does it now, outside any job's time limit. */
    struct cudaFuncAttributes attributes;
    GB_CUDA_TRY(cudaFuncGetAttributes(&attributes, program->kernel), "load the kernel", err);
    uint64_t group[3];
    if (gb_fixed_group(source->implementation, group) &&
        gb_shape_elements(group, 3) > (uint64_t)attributes.maxThreadsPerBlock)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "a group of %" PRIu64 " is more than the %d that the device can run",
                       gb_shape_elements(group, 3), attributes.maxThreadsPerBlock);
    return check_params(program->kernel, source, err);
}

static void cuda_unload(gb_program *program)
{
    if (program->library)
        cudaLibraryUnload(program->library);
    free(program);
}

static gb_status cuda_load(gb_device *device, const gb_source *source, gb_bytes binary,
                           gb_program **out, gb_error *err)
{
    (void)device;
    gb_program *program = calloc(1, sizeof *program);
    if (!program)
        return gb_out_of_memory(err);
    gb_status status = load(source, binary.data, program, err);
    if (status == GB_OK)
        *out = program;
    else
        cuda_unload(program);
    return status;
}

static gb_status cuda_launch(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    void *pointers[GB_MAX_PARAMS];
    void *params[GB_MAX_PARAMS];
    for (unsigned i = 0; i < launch->descriptor->param_count; i++) {
        bool scalar = launch->descriptor->params[i].use == GB_USE_SCALAR;
        pointers[i] = address_of(launch->args[i].range);
        params[i] = scalar ? gb_unconst(&launch->args[i].bits) : &pointers[i];
    }
    unsigned grid[3];
    unsigned block[3];
    for (unsigned i = 0; i < 3; i++) {
        uint64_t groups = launch->geometry.threads[i] / launch->geometry.group[i];
        if (groups > (i ? UINT16_MAX : INT32_MAX) || launch->geometry.group[i] > UINT16_MAX)
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "CUDA cannot launch %" PRIu64 " groups of %" PRIu64 " in dimension %u",
                           groups, launch->geometry.group[i], i);
        grid[i] = (unsigned)groups;
        block[i] = (unsigned)launch->geometry.group[i];
    }
    if (!slot->launched)
        GB_CUDA_TRY(cudaEventRecord(slot->first_launch, slot->stream), "launch the kernel", err);
    slot->launched = true;
    GB_CUDA_TRY(cudaLaunchKernel(launch->program->kernel, (dim3){grid[0], grid[1], grid[2]},
                                 (dim3){block[0], block[1], block[2]}, params, 0, slot->stream),
                "launch the kernel", err);
    return gb_cuda_check(cudaEventRecord(slot->last_launch, slot->stream), "launch the kernel",
                         err);
}

static gb_status cuda_finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err)
{
    bool launched = slot->launched;
    slot->launched = false;
    GB_TRY(gb_staging_finish(&slot->staging, err));
    float ms = 0;
    if (launched && cudaEventElapsedTime(&ms, slot->first_launch, slot->last_launch) == cudaSuccess)
        *launch_ns = ms > 0 ? (uint64_t)((double)ms * 1e6) : 0;
    return GB_OK;
}

static gb_status cuda_allocate(gb_slot *slot, uint64_t size, gb_memory **memory, gb_error *err)
{
    void *address;
    GB_CUDA_TRY(slot->device->has_pool ? cudaMallocAsync(&address, size, slot->stream)
                                       : cudaMalloc(&address, size),
                "allocate device memory", err);
    *memory = address;
    return GB_OK;
}

static void cuda_release(gb_slot *slot, gb_memory *memory)
{
    if (slot->device->has_pool)
        cudaFreeAsync(memory, slot->stream);
    else
        cudaFree(memory);
}

static gb_status cuda_copy(gb_slot *slot, gb_range to, gb_range from, gb_error *err)
{
    if (!from.memory)
        return gb_staging_upload(&slot->staging, address_of(to), from.host, to.size, err);
    if (!to.memory)
        return gb_staging_download(&slot->staging, to.host, address_of(from), to.size, err);
    return gb_cuda_check(cudaMemcpyAsync(address_of(to), address_of(from), to.size,
                                         cudaMemcpyDeviceToDevice, slot->stream),
                         "copy on the device", err);
}

static gb_status cuda_zero(gb_slot *slot, gb_range range, gb_error *err)
{
    return gb_cuda_check(cudaMemsetAsync(address_of(range), 0, range.size, slot->stream),
                         "clear an array", err);
}

const gb_backend gb_backend_table = {
    .version = GB_VERSION,
    .hotplug = true,
    .probe = cuda_probe,
    .open = cuda_open,
    .open_slot = cuda_open_slot,
    .compile = cuda_compile,
    .load = cuda_load,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .finish = cuda_finish,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .copy = cuda_copy,
    .zero = cuda_zero,
};
