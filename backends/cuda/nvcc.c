/* Compiles a file with host code in it, and keeps only the device's.
 *
 * A variable is added for each address that is wanted. That instantiates a template, and the
 * variable's line in the PTX then shows the linker's name. */
#include "backends/cuda/compile.h"

#include "backends/toolchain.h"
#include "base/text.h"

static gb_status write_source(gb_workshop *shop, const gb_cuda_job *job, gb_error *err)
{
    const char *text = gb_arena_printf(&shop->arena, "%s\n#line 1 \"entry\"\n", job->source->text);
    for (size_t i = 0; text && i < job->name_count; i++)
        text = gb_arena_printf(&shop->arena, "%s__device__ auto gb_address_%zu = %s;\n", text, i,
                               job->names[i]);
    return text ? gb_workshop_write(shop, "kernel.cu", (gb_bytes){text, strlen(text)}, err)
                : gb_out_of_memory(err);
}

static gb_status read_names(const gb_cuda_job *job, const char *ptx, gb_error *err)
{
    for (size_t i = 0; i < job->name_count; i++) {
        char variable[48];
        snprintf(variable, sizeof variable, "gb_address_%zu = ", i);
        const char *name = strstr(ptx, variable);
        if (!name)
            return gb_fail(err, GB_INVALID_ARGUMENT, "nvcc made no code for '%s'", job->names[i]);
        name += strlen(variable);
        const char *bare = gb_text_after(name, "generic(");
        name = bare ? bare : name;
        gb_vec_append(job->binary, name, strcspn(name, ");"));
        gb_vec_append(job->binary, "", 1);
    }
    return gb_cuda_end_names(job->binary, err);
}

static gb_status run_nvcc(gb_workshop *shop, const gb_cuda_job *job, const char *input,
                          const char *output, gb_vec *content, gb_error *err)
{
    gb_workshop_word(shop, job->architecture);
    gb_workshop_word(shop, "-o");
    gb_workshop_word(shop, gb_workshop_path(shop, output));
    gb_workshop_word(shop, gb_workshop_path(shop, input));
    GB_TRY(gb_workshop_run(shop, job->source, job->log, err));
    return gb_file_read(gb_workshop_path(shop, output), GB_GIB, content, err);
}

static gb_status compile(gb_workshop *shop, const gb_cuda_job *job, const char *nvcc, gb_vec *ptx,
                         gb_error *err)
{
    GB_TRY(gb_workshop_open(shop, err));
    GB_TRY(write_source(shop, job, err));
    gb_workshop_word(shop, nvcc);
    gb_workshop_words(shop, "-ptx --expt-relaxed-constexpr");
    gb_workshop_words(shop, job->source->implementation->options);
    GB_TRY(run_nvcc(shop, job, "kernel.cu", "kernel.ptx", ptx, err));
    GB_TRY(read_names(job, ptx->data, err));
    if (!job->wants_cubin) {
        gb_vec_append(job->binary, ptx->data, ptx->size + 1);
        return GB_OK;
    }
    gb_workshop_word(shop, nvcc);
    gb_workshop_word(shop, "-cubin");
    return run_nvcc(shop, job, "kernel.ptx", "kernel.cubin", job->binary, err);
}

gb_status gb_nvcc_compile(const gb_cuda_job *job, const char *nvcc, gb_error *err)
{
    gb_workshop shop = {0};
    gb_vec ptx = {0};
    gb_status status = compile(&shop, job, nvcc, &ptx, err);
    gb_vec_free(&ptx);
    gb_workshop_close(&shop);
    return status;
}
