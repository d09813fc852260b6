#include "backends/cuda/nvrtc.h"

#include <nvrtc.h>

#include "base/text.h"

int gb_nvrtc_version(void)
{
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    return 100 * major + minor;
}

/* The newest architecture that NVRTC knows and the card can run, or 0. */
static int best_supported(int architecture)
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

static bool list_options(gb_arena *arena, const char *own, const char *architecture,
                         char ***options, size_t *count)
{
    char *words = gb_arena_strdup(arena, own);
    bool listed = words && gb_arena_push_string(arena, options, count, architecture) &&
                  gb_arena_push_string(arena, options, count, "-I" GB_CUDA_INCLUDE);
    for (const char *word; listed && (word = strsep(&words, " \t"));)
        listed = !*word || gb_arena_push_string(arena, options, count, word);
    return listed;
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

static gb_status read_binary(nvrtcProgram program, const char *entry, bool cubin, gb_vec *binary,
                             gb_error *err)
{
    const char *symbol;
    size_t size;
    if (nvrtcGetLoweredName(program, entry, &symbol) != NVRTC_SUCCESS ||
        strlen(symbol) >= GB_CUDA_NAMES_SIZE ||
        (cubin ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, &size) != NVRTC_SUCCESS || !size)
        return gb_fail(err, GB_INVALID_ARGUMENT, "NVRTC made no code for '%s'", entry);
    char *room = gb_vec_extend(binary, GB_CUDA_NAMES_SIZE + size);
    if (!room)
        return gb_out_of_memory(err);
    strncpy(room, symbol, GB_CUDA_NAMES_SIZE);
    (cubin ? nvrtcGetCUBIN : nvrtcGetPTX)(program, room + GB_CUDA_NAMES_SIZE);
    return GB_OK;
}

static gb_status compile(nvrtcProgram program, const gb_implementation *impl, const char *target,
                         gb_vec *log, gb_error *err)
{
    gb_arena arena = {0};
    char **options = NULL;
    size_t count = 0;
    /* Naming the entry finds it with or without extern "C". */
    nvrtcResult result = list_options(&arena, impl->options, target, &options, &count)
                             ? nvrtcAddNameExpression(program, impl->entry)
                             : NVRTC_ERROR_OUT_OF_MEMORY;
    if (result == NVRTC_SUCCESS)
        result = nvrtcCompileProgram(program, (int)count, (const char *const *)options);
    gb_arena_free(&arena);
    read_log(program, log);
    if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s does not compile", impl->source.name);
    if (result != NVRTC_SUCCESS)
        return gb_fail(err, GB_UNAVAILABLE, "NVRTC failed: %s", nvrtcGetErrorString(result));
    return GB_OK;
}

gb_status gb_nvrtc_compile(const gb_source *source, int architecture, gb_vec *binary, gb_vec *log,
                           gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    int supported = best_supported(architecture);
    if (!supported)
        return gb_fail(err, GB_UNAVAILABLE, "this NVRTC cannot compile for sm_%d", architecture);
    bool cubin = supported == architecture;
    char target[32];
    snprintf(target, sizeof target, "-arch=%s_%d", cubin ? "sm" : "compute", supported);

    nvrtcProgram program;
    if (nvrtcCreateProgram(&program, source->text, impl->source.name, 0, NULL, NULL) !=
        NVRTC_SUCCESS)
        return gb_out_of_memory(err);
    gb_status status = compile(program, impl, target, log, err);
    if (status == GB_OK)
        status = read_binary(program, impl->entry, cubin, binary, err);
    nvrtcDestroyProgram(&program);
    return status;
}
