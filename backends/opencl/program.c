/* Compiles and loads OpenCL C. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/opencl/opencl.h"
#include "backends/opencl/signature.h"
#include "backends/opencl/slot.h"

enum {
    MOST_PREPARED_KERNELS = 8
};

static gb_status build(const gb_device *device, cl_program program, const gb_source *source,
                       gb_error *err)
{
    char *options;
    if (asprintf(&options, "-cl-kernel-arg-info %s", source->implementation->options) < 0)
        return gb_out_of_memory(err);
    cl_int result = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    free(options);
    if (result == CL_BUILD_PROGRAM_FAILURE)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s does not compile",
                       source->implementation->source.name);
    return gb_cl_check(result, "compile", err);
}

static void read_log(const gb_device *device, cl_program program, gb_vec *log)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *text = size ? gb_vec_extend(log, size) : NULL;
    if (!text)
        return;
    text[0] = '\0';
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, text, NULL);
    log->size -= size - strnlen(text, size);
}

static gb_status create_kernel(cl_program program, const gb_source *source, cl_kernel *kernel,
                               gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    cl_int result;
    *kernel = clCreateKernel(program, impl->entry, &result);
    if (result != CL_INVALID_KERNEL_NAME)
        return gb_cl_check(result, "create the kernel", err);
    char names[512] = "";
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names - 1, names, NULL);
    return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no kernel '%s'; set 'entry' to one of: %s",
                   impl->source.name, impl->entry, *names ? names : "(it has none)");
}

/* A program made from a binary need not know its parameters, so a binary starts with them. */
static gb_status record_signature(cl_program program, const gb_source *source, gb_vec *binary,
                                  gb_error *err)
{
    cl_kernel kernel;
    gb_cl_signature found;
    GB_TRY(create_kernel(program, source, &kernel, err));
    gb_cl_signature_read(kernel, &found);
    clReleaseKernel(kernel);
    gb_vec_append(binary, &found, sizeof found);
    return GB_OK;
}

static void name_pocl_variants(const gb_implementation *impl, const char *suffix)
{
    char sizes[512] = "";
    uint64_t group[3] = {0, 1, 1};
    size_t count = gb_fixed_group(&impl->sizes, group) ? 1
                   : impl->sizes.group.rank            ? 0
                                                       : GB_COUNT(GB_POCL_WIDTHS);
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(sizes);
        snprintf(sizes + used, sizeof sizes - used,
                 "%s%" PRIu64 "-%" PRIu64 "-%" PRIu64 "-goffs0%s", i ? "," : "",
                 impl->sizes.group.rank ? group[0] : GB_POCL_WIDTHS[i], group[1], group[2], suffix);
    }
    setenv("POCL_BINARY_SPECIALIZE_WG", sizes, 1);
}

/* PoCL makes machine code at the first launch of each work-group size, in one variant for small
 * launches and one for large. Told the sizes, it makes the code when it is asked for the binary.
 * But a process that has one variant takes that for both, so a child makes the other, and leaves it
 * in the cache folder from which the binary is put together. PoCL's threads are idle meanwhile. */
static void prepare_pocl_machine_code(cl_program program, const gb_implementation *impl)
{
    name_pocl_variants(impl, "-smallgrid");
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size_t), &(size_t){0}, NULL);
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    name_pocl_variants(impl, "");
}

static gb_status read_binary(cl_program program, gb_vec *binary, gb_error *err)
{
    size_t size;
    GB_TRY(gb_cl_check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL),
                       "get the binary", err));
    void *room = gb_vec_extend(binary, size);
    if (!room)
        return gb_out_of_memory(err);
    return gb_cl_check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof room, &room, NULL),
                       "get the binary", err);
}

/* Oclgrind needs the source for its findings. PoCL's binary has machine code for every kernel of a
 * file, which for a file of many takes far longer than the one launch that its own cache lacks. */
static bool is_worth_keeping(const gb_device *device, cl_program program)
{
    size_t kernels = 1;
    clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof kernels, &kernels, NULL);
    return !device->is_debugger && !(device->is_pocl && kernels > MOST_PREPARED_KERNELS);
}

gb_status gb_cl_compile(gb_device *device, const gb_source *source, gb_vec *binary, gb_vec *log,
                        gb_error *err)
{
    cl_int result;
    const char *text = source->text;
    cl_program program = clCreateProgramWithSource(device->context, 1, &text, NULL, &result);
    GB_TRY(gb_cl_check(result, "compile", err));
    gb_status status = build(device, program, source, err);
    read_log(device, program, log);
    if (status == GB_OK)
        status = record_signature(program, source, binary, err);
    bool keeps = status == GB_OK && is_worth_keeping(device, program);
    if (keeps && device->is_pocl)
        prepare_pocl_machine_code(program, source->implementation);
    if (keeps)
        status = read_binary(program, binary, err);
    clReleaseProgram(program);
    return status;
}

static gb_status check_group(const gb_device *device, cl_kernel kernel, const gb_source *source,
                             gb_error *err)
{
    uint64_t group[3];
    size_t largest = SIZE_MAX;
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof largest,
                             &largest, NULL);
    if (gb_fixed_group(&source->implementation->sizes, group) &&
        gb_shape_elements(group, 3) > largest)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "a group of %" PRIu64 " is more than the %zu that the device can run",
                       gb_shape_elements(group, 3), largest);
    return GB_OK;
}

/* From the source, if there is no code. */
static gb_status load(gb_device *device, const gb_source *source, gb_bytes binary,
                      gb_program *program, gb_error *err)
{
    const unsigned char *code = binary.data;
    size_t size = binary.size;
    cl_int result;
    const char *text = source->text;
    program->program = size ? clCreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                        &code, NULL, &result)
                            : clCreateProgramWithSource(device->context, 1, &text, NULL, &result);
    program->uses_blas =
        *source->implementation->routine && !device->is_debugger && gb_cl_has_sgemm();
    GB_TRY(gb_cl_check(result, "load the binary", err));
    GB_TRY(build(device, program->program, source, err));
    GB_TRY(create_kernel(program->program, source, &program->kernel, err));
    clGetKernelWorkGroupInfo(program->kernel, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                             sizeof program->required_group, program->required_group, NULL);
    return check_group(device, program->kernel, source, err);
}

static void destroy(gb_program *program)
{
    if (!program)
        return;
    if (program->kernel)
        clReleaseKernel(program->kernel);
    if (program->program)
        clReleaseProgram(program->program);
    pthread_mutex_destroy(&program->lock);
    free(program);
}

static gb_status create(gb_device *device, const gb_source *source, gb_bytes code, gb_program **out,
                        gb_error *err)
{
    gb_program *program = calloc(1, sizeof *program);
    if (!program)
        return gb_out_of_memory(err);
    pthread_mutex_init(&program->lock, NULL);
    gb_status status = load(device, source, code, program, err);
    if (status == GB_OK)
        *out = program;
    else
        destroy(program);
    return status;
}

gb_status gb_cl_load(gb_device *device, const gb_source *source, gb_bytes binary, gb_program **out,
                     gb_error *err)
{
    GB_TRY(gb_cl_signature_check(binary.data, source, err));
    gb_bytes code = {(const char *)binary.data + sizeof(gb_cl_signature),
                     binary.size - sizeof(gb_cl_signature)};
    GB_TRY(create(device, source, code, out, err));
    unsigned char *copy = device->twin && code.size ? malloc(code.size) : NULL;
    if (copy) {
        gb_cl_stamp_for_twin(device, memcpy(copy, code.data, code.size), code.size);
        create(device->twin, source, (gb_bytes){copy, code.size}, &(*out)->twin, NULL);
    }
    free(copy);
    return GB_OK;
}

void gb_cl_unload(gb_program *program)
{
    destroy(program->twin);
    destroy(program);
}
