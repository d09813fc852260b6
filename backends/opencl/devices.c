/* Finds the devices of every platform that the ICD loader offers. */
#include <stdlib.h>

#include "backends/opencl/opencl.h"
#include "base/text.h"

enum {
    MOST_PLATFORMS = 16,
    MOST_DEVICES = 64,
    DEVICE_UUID_KHR = 0x106a,
};

typedef struct found_device {
    cl_device_id id;
    char provider[48];
    uint32_t index;
} found_device;

static void name_provider(cl_platform_id platform, char provider[48])
{
    static const char *const KNOWN[][2] = {
        {"Portable Computing Language", "pocl"},
        {"NVIDIA", "nvidia"},
        {"Intel", "intel"},
        {"AMD", "amd"},
        {"Oclgrind", "oclgrind"},
    };
    char name[256] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    for (size_t i = 0; i < GB_COUNT(KNOWN); i++)
        if (strstr(name, KNOWN[i][0]))
            gb_text_copy(name, sizeof name, KNOWN[i][1]);
    size_t length = strspn(gb_text_lower(name), "abcdefghijklmnopqrstuvwxyz0123456789");
    snprintf(provider, 48, "opencl-%.*s", length ? (int)GB_MIN(length, 32) : 5,
             length ? name : "other");
}

/* Two platforms of one vendor are one provider, and their devices are numbered through. */
static size_t find_devices(found_device *found)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    size_t total = 0;
    for (cl_uint p = 0; p < GB_MIN(platform_count, MOST_PLATFORMS); p++) {
        cl_device_id ids[MOST_DEVICES];
        cl_uint count;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count) !=
            CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < count && total < MOST_DEVICES; d++, total++) {
            found[total] = (found_device){.id = ids[d]};
            name_provider(platforms[p], found[total].provider);
            for (size_t i = 0; i < total; i++)
                found[total].index += strcmp(found[i].provider, found[total].provider) == 0;
        }
    }
    return total;
}

static void read_text(cl_device_id id, cl_device_info key, char *text, size_t size)
{
    char whole[16 * 1024] = "";
    clGetDeviceInfo(id, key, sizeof whole - 1, whole, NULL);
    gb_text_copy(text, size, gb_text_trim(whole));
}

static bool is_pocl(const char *provider)
{
    return strcmp(provider, "opencl-pocl") == 0;
}

static void describe(const found_device *device, gb_device_facts *facts)
{
    cl_device_type type = 0;
    cl_ulong memory_size = 0;
    clGetDeviceInfo(device->id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(device->id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory_size, &memory_size, NULL);
    /* Oclgrind is a simulator that claims to be of every type. */
    bool simulated = strcmp(device->provider, "opencl-oclgrind") == 0;
    bool is_cpu = simulated || (type & CL_DEVICE_TYPE_CPU);
    *facts = (gb_device_facts){
        .backend = "opencl",
        .memory_size = memory_size,
        .index = device->index,
        .target = is_cpu ? GB_TARGET_OPENCL_CPU : GB_TARGET_OPENCL,
        .is_gpu = !is_cpu,
        /* OpenCL lets a driver cache host memory until it is mapped. PoCL is known not to. */
        .unified = is_cpu && is_pocl(device->provider),
    };
    gb_text_copy(facts->provider, sizeof facts->provider, device->provider);
    read_text(device->id, CL_DEVICE_NAME, facts->name, sizeof facts->name);

    char driver[48];
    char extensions[sizeof facts->capabilities - 128];
    read_text(device->id, CL_DRIVER_VERSION, driver, sizeof driver);
    read_text(device->id, CL_DEVICE_EXTENSIONS, extensions, sizeof extensions);
    snprintf(facts->toolchain, sizeof facts->toolchain, "%s %s", facts->name, driver);
    snprintf(facts->capabilities, sizeof facts->capabilities, "opencl jit profiling%s%s%s%s %s",
             facts->unified ? " unified-memory" : "", simulated ? " cpu-debugging" : "",
             gb_text_has_word(extensions, "cl_khr_fp64") ? " fp64" : "",
             gb_text_has_word(extensions, "cl_khr_fp16") ? " fp16" : "", extensions);

    unsigned char uuid[16];
    if (is_cpu)
        gb_text_copy(facts->uuid, sizeof facts->uuid, GB_HOST_UUID);
    else if (clGetDeviceInfo(device->id, DEVICE_UUID_KHR, sizeof uuid, uuid, NULL) == CL_SUCCESS)
        gb_uuid_show(uuid, facts->uuid);
}

gb_status gb_cl_probe(gb_vec *list, gb_error *err)
{
    found_device found[MOST_DEVICES];
    size_t count = find_devices(found);
    for (size_t i = 0; i < count; i++) {
        gb_device_facts *facts = gb_vec_extend(list, sizeof *facts);
        if (!facts)
            return gb_out_of_memory(err);
        describe(&found[i], facts);
    }
    return count ? GB_OK : gb_fail(err, GB_UNAVAILABLE, "no OpenCL platform offers a device");
}

static gb_status open_device(cl_device_id id, const gb_device_facts *facts, gb_device *device,
                             gb_error *err)
{
    cl_int result;
    device->id = id;
    device->is_pocl = facts->unified;
    device->is_debugger = gb_text_has_word(facts->capabilities, "cpu-debugging");
    clGetDeviceInfo(id, CL_DEVICE_LOCAL_MEM_SIZE, sizeof device->local_size, &device->local_size,
                    NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof device->compute_units,
                    &device->compute_units, NULL);
    device->context = clCreateContext(NULL, 1, &id, NULL, NULL, &result);
    return gb_cl_check(result, "open the device", err);
}

gb_status gb_cl_open(const gb_device_facts *facts, gb_device **out, gb_error *err)
{
    static gb_device device;
    static gb_device twin;
    bool paired = gb_cl_ask_for_twin(facts); /* and then the devices have other indices */
    found_device found[MOST_DEVICES];
    size_t count = find_devices(found);
    for (const found_device *each = found; each < found + count; each++) {
        char name[sizeof facts->name];
        if (strcmp(each->provider, facts->provider) != 0)
            continue;
        read_text(each->id, CL_DEVICE_NAME, name, sizeof name);
        if (!device.id && (paired ? strcmp(name, facts->name) == 0 : each->index == facts->index))
            GB_TRY(open_device(each->id, facts, &device, err));
        else if (paired && !twin.id && gb_cl_is_twin(name) &&
                 open_device(each->id, facts, &twin, NULL) == GB_OK)
            device.twin = &twin;
    }
    *out = &device;
    return gb_cl_check(device.id ? CL_SUCCESS : CL_DEVICE_NOT_FOUND, "open the device", err);
}
