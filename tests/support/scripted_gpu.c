/* A backend for tests, never installed. It reports GPUs with memory of their own, runs native
 * kernels on them, and fails as files in the daemon's working directory say:
 *
 *   gpus      how many there are
 *   broken-N  while it exists, GPU N cannot be opened and is lost to any launch
 *   script-N  each launch takes a letter off its end: m is out of memory, l loses the device,
 *             f is a kernel fault, and any other succeeds */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "backends/cpu/plugin.h"

struct gb_program {
    gb_plugin plugin;
};

static unsigned own_index;

static int open_script(const char *name)
{
    char path[32];
    snprintf(path, sizeof path, "%s-%u", name, own_index);
    return open(path, O_RDWR);
}

static gb_status check_broken(gb_error *err)
{
    int fd = open_script("broken");
    if (fd < 0)
        return GB_OK;
    close(fd);
    return gb_fail(err, GB_UNAVAILABLE, "the GPU has fallen off the bus");
}

static gb_status follow_script(gb_error *err)
{
    char letter = 0;
    int fd = open_script("script");
    if (fd >= 0) {
        flock(fd, LOCK_EX);
        off_t last = lseek(fd, -1, SEEK_END);
        if (last >= 0 && (read(fd, &letter, 1) != 1 || ftruncate(fd, last) != 0))
            abort();
        close(fd);
    }
    return letter == 'm'   ? gb_fail(err, GB_RESOURCE_EXHAUSTED, "the GPU is out of memory")
           : letter == 'l' ? gb_fail(err, GB_UNAVAILABLE, "the GPU is lost")
           : letter == 'f' ? gb_fail(err, GB_ABORTED, "an illegal address")
                           : check_broken(err);
}

static gb_status probe(gb_vec *list, gb_error *err)
{
    gb_vec count = {0};
    GB_TRY(gb_file_read("gpus", 16, &count, err));
    for (uint32_t i = 0; i < strtoul(count.data, NULL, 10); i++) {
        gb_device_facts facts = {.provider = "opencl-test",
                                 .backend = "opencl",
                                 .name = "a scripted GPU",
                                 .capabilities = "native jit",
                                 .memory_size = 16 * GB_GIB,
                                 .index = i,
                                 .target = GB_TARGET_NATIVE,
                                 .is_gpu = true};
        gb_vec_append(list, &facts, sizeof facts);
    }
    gb_vec_free(&count);
    return GB_OK;
}

static gb_status open_device(const gb_device_facts *facts, gb_device **device, gb_error *err)
{
    own_index = facts->index;
    *device = NULL;
    return check_broken(err);
}

static gb_status open_slot(gb_device *device, gb_slot **slot, gb_error *err)
{
    (void)device;
    (void)err;
    *slot = NULL;
    return GB_OK;
}

static gb_status load(gb_device *device, const gb_source *source, gb_bytes binary,
                      gb_program **program, gb_error *err)
{
    (void)device;
    (void)binary;
    gb_program loaded;
    GB_TRY(gb_plugin_open(&loaded.plugin, source, err));
    *program = malloc(sizeof loaded);
    **program = loaded;
    return GB_OK;
}

static void unload(gb_program *program)
{
    gb_library_close(&program->plugin.library);
    free(program);
}

static void one_thread(uint64_t count, uint64_t grain, gb_range_fn *body, void *context)
{
    (void)grain;
    body(context, 0, count);
}

static char *address_of(gb_range range)
{
    return range.memory ? (char *)range.memory + range.offset : range.host;
}

static gb_status launch(gb_slot *slot, const gb_launch *call, gb_error *err)
{
    static const gb_host HOST = {sizeof HOST, 1, one_thread, NULL, NULL};
    (void)slot;
    GB_TRY(follow_script(err));
    gb_value values[GB_MAX_PARAMS];
    for (unsigned i = 0; i < call->implementation->formal_count; i++) {
        const gb_param *param = &call->descriptor->params[call->implementation->formals[i].first];
        const gb_launch_arg *arg = &call->args[call->implementation->formals[i].first];
        if (arg->range.host)
            return gb_fail(err, GB_INTERNAL, "a GPU was given host memory for %s", param->name);
        values[i] =
            (gb_value){param->rank ? address_of(arg->range) : gb_unconst(&arg->bits), param->type,
                       param->rank, arg->shape, gb_shape_elements(arg->shape, param->rank)};
    }
    return call->program->plugin.factory.execute(NULL, &HOST, values, err);
}

static gb_status finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err)
{
    (void)slot;
    (void)err;
    *launch_ns = 1;
    return GB_OK;
}

static gb_status allocate(gb_slot *slot, uint64_t size, gb_memory **memory, gb_error *err)
{
    (void)slot;
    if (!(*memory = malloc(size)))
        return gb_out_of_memory(err);
    memset(*memory, 0xab, GB_MIN(size, GB_MIB)); /* a pool's memory is not clean */
    return GB_OK;
}

static void release(gb_slot *slot, gb_memory *memory)
{
    (void)slot;
    free(memory);
}

static gb_status copy(gb_slot *slot, gb_range to, gb_range from, gb_error *err)
{
    (void)slot;
    (void)err;
    memcpy(address_of(to), address_of(from), to.size);
    return GB_OK;
}

static gb_status zero(gb_slot *slot, gb_range range, gb_error *err)
{
    (void)slot;
    (void)err;
    memset(address_of(range), 0, range.size);
    return GB_OK;
}

const gb_backend gb_backend_table = {
    .version = GB_VERSION,
    .hotplug = true,
    .probe = probe,
    .open = open_device,
    .open_slot = open_slot,
    .load = load,
    .unload = unload,
    .launch = launch,
    .finish = finish,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .zero = zero,
};
