/* The CUDA backend: its devices, and memory from the runtime's pool. */
#include "backends/cuda/cuda.h"

#include "backends/cuda/compile.h"
#include "base/text.h"

/* The pool keeps up to this share of the card's memory between jobs. */
enum {
    POOL_SHARE = 8
};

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
    device.most_shared = properties.sharedMemPerBlockOptin;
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

static gb_status copy(gb_slot *slot, gb_range to, gb_range from, gb_error *err)
{
    char *target = gb_cuda_address(to);
    char *source = gb_cuda_address(from);
    if (!source)
        return gb_staging_upload(&slot->staging, target, from.host, to.size, err);
    if (!target)
        return gb_staging_download(&slot->staging, to.host, source, to.size, err);
    return gb_cuda_check(
        cudaMemcpyAsync(target, source, to.size, cudaMemcpyDeviceToDevice, slot->stream),
        "copy on the device", err);
}

static gb_status cuda_copy(gb_slot *slot, gb_range to, gb_range from, gb_error *err)
{
    GB_TRY(gb_cuda_begin(slot, false, err));
    GB_TRY(copy(slot, to, from, err));
    return gb_cuda_end(slot, err);
}

static gb_status cuda_zero(gb_slot *slot, gb_range range, gb_error *err)
{
    GB_TRY(gb_cuda_begin(slot, false, err));
    GB_CUDA_TRY(cudaMemsetAsync(gb_cuda_address(range), 0, range.size, slot->stream),
                "clear an array", err);
    return gb_cuda_end(slot, err);
}

const gb_backend gb_backend_table = {
    .version = GB_VERSION,
    .hotplug = true,
    .probe = cuda_probe,
    .open = cuda_open,
    .open_slot = gb_cuda_open_slot,
    .compile = gb_cuda_compile,
    .load = gb_cuda_load,
    .unload = gb_cuda_unload,
    .launch = gb_cuda_launch,
    .finish = gb_cuda_finish,
    .watch = gb_cuda_watch,
    .branch = gb_cuda_branch,
    .signal = gb_cuda_signal,
    .wait = gb_cuda_wait,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .copy = cuda_copy,
    .zero = cuda_zero,
};
