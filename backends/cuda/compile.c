#include "backends/cuda/compile.h"

#include <stdlib.h>
#include <unistd.h>

#include "backends/toolchain.h"

gb_status gb_cuda_end_names(gb_vec *binary, gb_error *err)
{
    if (binary->size > GB_CUDA_NAMES_SIZE)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the kernel's linker name is too long");
    size_t rest = GB_CUDA_NAMES_SIZE - binary->size;
    void *padding = gb_vec_extend(binary, rest);
    if (!padding)
        return gb_out_of_memory(err);
    memset(padding, 0, rest);
    return GB_OK;
}

static const char *find_nvcc(void)
{
    const char *path = getenv("GPUBRIDGE_NVCC");
    path = path ? path : GB_CUDA_INCLUDE "/../bin/nvcc";
    return access(path, X_OK) == 0 ? path : NULL;
}

static bool has_host_code(const gb_outline *outline)
{
    for (size_t i = 0; i < outline->count; i++)
        if (gb_item_is_host_code(&outline->items[i]))
            return true;
    return false;
}

static gb_status name_host_code(const gb_outline *outline, const gb_source *source, gb_error *err)
{
    gb_status status = gb_fail(err, GB_FAILED_PRECONDITION,
                               "%s has host code, which takes nvcc, and that is not installed; "
                               "install it, or remove",
                               source->implementation->source.name);
    const char *lead = "";
    for (size_t i = 0; i < outline->count; i++) {
        const gb_item *item = &outline->items[i];
        if (gb_item_is_host_code(item)) {
            gb_error_append(err, "%s %.*s (%.*s, lines %u to %u)", lead, (int)item->name.length,
                            item->name.at, item->start.file_length, item->start.file,
                            item->start.line, item->end.line);
            lead = ",";
        }
    }
    return status;
}

static bool lacks_a_header(const gb_vec *log)
{
    static const char WORDS[] = "open source file";
    return log->size && memmem(log->data, log->size, WORDS, sizeof WORDS - 1);
}

/* NVRTC is tried first, since it is quicker, and since macros can hide that a function is for the
 * device. */
static gb_status compile(const gb_cuda_job *job, gb_outline *outline, gb_error *err)
{
    GB_TRY(gb_outline_read(job->source->text, outline, err));
    gb_outline_reach(outline, job->source->implementation->entry);
    GB_TRY(gb_cuda_check_outline(outline, job->source, err));
    gb_status status = gb_nvrtc_compile(job, err);
    if (status != GB_INVALID_ARGUMENT || !(has_host_code(outline) || lacks_a_header(job->log)))
        return status;
    const char *nvcc = find_nvcc();
    if (!nvcc)
        return has_host_code(outline) ? name_host_code(outline, job->source, err) : status;
    gb_vec_clear(job->log);
    gb_vec_clear(job->binary);
    return gb_nvcc_compile(job, nvcc, err);
}

gb_status gb_cuda_compile_for(const gb_source *source, int architecture, gb_vec *binary,
                              gb_vec *log, gb_error *err)
{
    int supported = gb_nvrtc_best_for(architecture);
    if (!supported)
        return gb_fail(err, GB_UNAVAILABLE, "this NVRTC cannot compile for sm_%d", architecture);
    char option[32];
    gb_cuda_job job = {
        source, option, supported == architecture, {source->implementation->entry}, 1, binary, log};
    snprintf(option, sizeof option, "-arch=%s_%d", job.wants_cubin ? "sm" : "compute", supported);
    gb_arena arena = {0};
    gb_status status = GB_OK;
    for (unsigned i = 0; i < source->descriptor->param_count; i++) {
        const gb_param *param = &source->descriptor->params[i];
        if (param->passing == GB_PASS_SYMBOL &&
            !(job.names[job.name_count++] = gb_arena_printf(&arena, "&%s", param->name)))
            status = gb_out_of_memory(err);
    }
    gb_outline outline = {0};
    if (status == GB_OK)
        status = compile(&job, &outline, err);
    gb_outline_free(&outline);
    gb_arena_free(&arena);
    return status;
}
