/* The CPU backend: native kernels and CUDA C, called on the slot's own thread. A process has one
 * slot. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "backends/cpu/emulation.h"
#include "backends/cpu/threads.h"
#include "base/text.h"

#define LARGEST_KEPT_SCRATCH (16 * GB_MIB)
#define LONGEST_LOG (64 * GB_KIB)

struct gb_program {
    gb_plugin plugin;
    void *state;
    bool created;
    gb_emulation emulation; /* in place of all that, for CUDA C */
};

struct gb_slot {
    uint64_t launch_ns;
    void *scratch;
    size_t scratch_size;
    pthread_mutex_t log_lock;
    gb_vec *log; /* of the launch under way */
};

static gb_slot the_slot = {.log_lock = PTHREAD_MUTEX_INITIALIZER};

static void drop_scratch(void)
{
    free(the_slot.scratch);
    the_slot.scratch = NULL;
    the_slot.scratch_size = 0;
}

static void *host_scratch(size_t size)
{
    if (size > the_slot.scratch_size || !the_slot.scratch) {
        drop_scratch();
        the_slot.scratch = aligned_alloc(64, gb_round_up(GB_MAX(size, 1), 64));
        the_slot.scratch_size = the_slot.scratch ? size : 0;
    }
    return the_slot.scratch;
}

static void host_log(const char *line)
{
    pthread_mutex_lock(&the_slot.log_lock);
    if (!the_slot.log) {
        fprintf(stderr, "gpubridge-worker: %s\n", line);
    } else if (the_slot.log->size < LONGEST_LOG) {
        gb_vec_append(the_slot.log, line, strnlen(line, LONGEST_LOG));
        gb_vec_append(the_slot.log, "\n", 1);
    }
    pthread_mutex_unlock(&the_slot.log_lock);
}

static gb_host host = {
    .size = sizeof host,
    .parallel_for = gb_parallel_for,
    .scratch = host_scratch,
    .log = host_log,
};

static void read_processor_name(char *name, size_t size)
{
    gb_vec info = {0};
    gb_file_read("/proc/cpuinfo", 16 * GB_MIB, &info, NULL);
    gb_vec_append(&info, "", 1);
    const char *line = info.failed ? NULL : strstr(info.data, "model name\t: ");
    const char *model = line ? strchr(line, ':') + 2 : "CPU";
    snprintf(name, size, "%.*s, %u threads", (int)strcspn(model, "\n"), model,
             gb_threads_available());
    gb_vec_free(&info);
}

static gb_status cpu_probe(gb_vec *list, gb_error *err)
{
    gb_device_facts facts = {
        .provider = "cpu",
        .backend = "cpu",
        .uuid = GB_HOST_UUID,
        .capabilities = "native unified-memory fp64",
        .memory_size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        .target = GB_TARGET_NATIVE,
        .unified = true,
    };
    read_processor_name(facts.name, sizeof facts.name);
    gb_emulation_probe(&facts);
    gb_vec_append(list, &facts, sizeof facts);
    return list->failed ? gb_out_of_memory(err) : GB_OK;
}

static gb_status cpu_open(const gb_device_facts *facts, gb_device **device, gb_error *err)
{
    (void)facts;
    (void)err;
    host.threads = gb_threads_available();
    *device = NULL;
    return GB_OK;
}

static gb_status cpu_open_slot(gb_device *device, gb_slot **slot, gb_error *err)
{
    (void)device;
    (void)err;
    *slot = &the_slot;
    return GB_OK;
}

/* A plugin may fail without a word, and this is then what its caller reads. */
static gb_error *with_stock_message(gb_error *err)
{
    gb_text_copy(err->message, sizeof err->message, "the kernel failed and gave no reason");
    return err;
}

static void cpu_unload(gb_program *program)
{
    if (program->created && program->plugin.factory.destroy)
        program->plugin.factory.destroy(program->state);
    gb_library_close(&program->plugin.library);
    gb_library_close(&program->emulation.library);
    free(program);
}

static gb_status create(gb_program *program, const gb_source *source, gb_error *err)
{
    const gb_kernel_factory *factory = &program->plugin.factory;
    GB_TRY(gb_plugin_open(&program->plugin, source, err));
    if (factory->create)
        GB_TRY(factory->create(&host, &program->state, with_stock_message(err)));
    program->created = true;
    return factory->warm_up ? factory->warm_up(program->state, with_stock_message(err)) : GB_OK;
}

static gb_status cpu_load(gb_device *device, const gb_source *source, gb_bytes binary,
                          gb_program **out, gb_error *err)
{
    (void)device;
    gb_program *program = calloc(1, sizeof *program);
    if (!program)
        return gb_out_of_memory(err);
    gb_status status = source->text ? gb_emulation_load(&program->emulation, source, binary, err)
                                    : create(program, source, err);
    if (status == GB_OK)
        *out = program;
    else
        cpu_unload(program);
    return status;
}

static gb_status validate(const gb_launch *launch, gb_value *values, gb_error *err)
{
    const gb_implementation *impl = launch->implementation;
    for (unsigned i = 0; i < impl->formal_count; i++) {
        const gb_param *param = &launch->descriptor->params[impl->formals[i].first];
        const gb_launch_arg *arg = &launch->args[impl->formals[i].first];
        void *data = param->use == GB_USE_SCALAR ? gb_unconst(&arg->bits) : arg->range.host;
        values[i] = (gb_value){data, param->type, param->rank, arg->shape,
                               gb_shape_elements(arg->shape, param->rank)};
    }
    const gb_program *program = launch->program;
    if (!program->plugin.factory.validate)
        return GB_OK;
    return program->plugin.factory.validate(program->state, values, with_stock_message(err));
}

static gb_status cpu_launch(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    const gb_program *program = launch->program;
    gb_value values[GB_MAX_PARAMS];
    uint64_t start = gb_now();
    slot->log = launch->log;
    gb_status status = program->emulation.kernel
                           ? gb_emulation_run(&program->emulation, launch, err)
                           : validate(launch, values, err);
    if (status == GB_OK && !program->emulation.kernel)
        status =
            program->plugin.factory.execute(program->state, &host, values, with_stock_message(err));
    slot->log = NULL;
    slot->launch_ns += gb_now() - start;
    return status;
}

static gb_status cpu_finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err)
{
    (void)err;
    if (slot->scratch_size > LARGEST_KEPT_SCRATCH)
        drop_scratch();
    *launch_ns = slot->launch_ns;
    slot->launch_ns = 0;
    return GB_OK;
}

static gb_status cpu_estimate(const gb_launch *launch, uint64_t *ns, uint64_t *working_bytes,
                              gb_error *err)
{
    const gb_program *program = launch->program;
    gb_value values[GB_MAX_PARAMS];
    GB_TRY(validate(launch, values, err));
    if (program->plugin.factory.estimate) {
        gb_estimate estimate = program->plugin.factory.estimate(program->state, values);
        *ns = estimate.time_ns;
        *working_bytes = estimate.working_bytes;
    }
    return GB_OK;
}

const gb_backend gb_backend_table = {
    .version = GB_VERSION,
    .probe = cpu_probe,
    .open = cpu_open,
    .open_slot = cpu_open_slot,
    .compile = gb_emulation_compile,
    .load = cpu_load,
    .unload = cpu_unload,
    .launch = cpu_launch,
    .finish = cpu_finish,
    .estimate = cpu_estimate,
};
