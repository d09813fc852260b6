#include <nvrtc.h>

#include "backends/cuda/compile.h"
#include "backends/toolchain.h"

/* libc.cuh, which answers to each of these names. */
extern const gb_source_file gb_nvrtc_headers[];

static const char *const LIBC_NAMES[] = {
    "assert.h", "float.h",  "inttypes.h", "limits.h", "math.h",   "stdbool.h",
    "stddef.h", "stdint.h", "stdio.h",    "stdlib.h", "string.h", "time.h",
    "cassert",  "cfloat",   "climits",    "cmath",    "cstddef",  "cstdint",
    "cstdio",   "cstdlib",  "cstring",    "cuda.h",
};

int gb_nvrtc_version(void)
{
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    return 100 * major + minor;
}

int gb_nvrtc_best_for(int architecture)
{
    int known[128];
    int count = 0;
    int best = 0;
    if (nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > (int)GB_COUNT(known) ||
        nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= architecture)
            best = GB_MAX(best, known[i]);
    return best;
}

static void read_log(nvrtcProgram program, gb_vec *log)
{
    size_t size = 0;
    char *text = nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS && size
                     ? gb_vec_extend(log, size)
                     : NULL;
    if (text)
        log->size -= nvrtcGetProgramLog(program, text) == NVRTC_SUCCESS ? 1 : size;
}

static gb_status read_binary(nvrtcProgram program, const gb_cuda_job *job, gb_error *err)
{
    for (size_t i = 0; i < job->name_count; i++) {
        const char *name;
        if (nvrtcGetLoweredName(program, job->names[i], &name) != NVRTC_SUCCESS)
            return gb_fail(err, GB_INVALID_ARGUMENT, "NVRTC made no code for '%s'", job->names[i]);
        gb_vec_append(job->binary, name, strlen(name) + 1);
    }
    GB_TRY(gb_cuda_end_names(job->binary, err));
    size_t size;
    if ((job->wants_cubin ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, &size) || !size)
        return gb_fail(err, GB_INVALID_ARGUMENT, "NVRTC made no code for '%s'", job->names[0]);
    char *room = gb_vec_extend(job->binary, size);
    if (!room)
        return gb_out_of_memory(err);
    (job->wants_cubin ? nvrtcGetCUBIN : nvrtcGetPTX)(program, room);
    return GB_OK;
}

static gb_status compile(nvrtcProgram program, const gb_cuda_job *job, gb_error *err)
{
    const gb_implementation *impl = job->source->implementation;
    gb_workshop options = {0};
    gb_workshop_word(&options, job->architecture);
    gb_workshop_word(&options, "-I" GB_CUDA_INCLUDE);
    gb_workshop_word(&options, "-I" GB_CUDA_INCLUDE "/cccl");
    gb_workshop_words(&options, impl->options);
    nvrtcResult result = options.failed ? NVRTC_ERROR_OUT_OF_MEMORY : NVRTC_SUCCESS;
    /* Naming the entry finds it with or without extern "C", and instantiates a template. */
    for (size_t i = 0; i < job->name_count && result == NVRTC_SUCCESS; i++)
        result = nvrtcAddNameExpression(program, job->names[i]);
    if (result == NVRTC_SUCCESS)
        result = nvrtcCompileProgram(program, (int)options.word_count,
                                     (const char *const *)options.words);
    gb_workshop_close(&options);
    read_log(program, job->log);
    if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s does not compile", impl->source.name);
    if (result != NVRTC_SUCCESS)
        return gb_fail(err, GB_UNAVAILABLE, "NVRTC failed: %s", nvrtcGetErrorString(result));
    return read_binary(program, job, err);
}

gb_status gb_nvrtc_compile(const gb_cuda_job *job, gb_error *err)
{
    const char *headers[GB_COUNT(LIBC_NAMES)];
    for (size_t i = 0; i < GB_COUNT(headers); i++)
        headers[i] = gb_nvrtc_headers->content.data;
    nvrtcProgram program;
    if (nvrtcCreateProgram(&program, job->source->text, job->source->implementation->source.name,
                           GB_COUNT(headers), headers, LIBC_NAMES) != NVRTC_SUCCESS)
        return gb_out_of_memory(err);
    gb_status status = compile(program, job, err);
    nvrtcDestroyProgram(&program);
    return status;
}
