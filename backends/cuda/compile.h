/* Compiles CUDA C, which needs no GPU: with NVRTC, or with nvcc where there is host code.
 *
 * A binary starts with GB_CUDA_NAMES_SIZE bytes of linker names, each ending in a NUL: the
 * kernel's, and then its symbols'. A cubin follows, or PTX for a card that is newer than the
 * toolkit. */
#pragma once

#include "backends/backend.h"

enum {
    GB_CUDA_NAMES_SIZE = 4096
};

/* `architecture` is a compute capability such as 90. */
gb_status gb_cuda_compile_for(const gb_source *source, int architecture, gb_vec *binary,
                              gb_vec *log, gb_error *err);

/* Such as 1300 for 13.0. */
int gb_nvrtc_version(void);

/* ---- For the two compilers ---- */

typedef struct gb_cuda_job {
    const gb_source *source;
    const char *architecture; /* the option, such as "-arch=sm_90" */
    bool wants_cubin;
    const char
        *names[GB_MAX_PARAMS + 1]; /* expressions for the addresses of the kernel and symbols */
    size_t name_count;
    gb_vec *binary, *log;
} gb_cuda_job;

/* The newest architecture that the toolkit knows and the card can run, or 0. */
int gb_nvrtc_best_for(int architecture);

/* Each appends the names, as gb_cuda_end_names wants them, and the code. */
gb_status gb_nvrtc_compile(const gb_cuda_job *job, gb_error *err);
gb_status gb_nvcc_compile(const gb_cuda_job *job, const char *nvcc, gb_error *err);

/* Pads the names that the binary has so far. */
gb_status gb_cuda_end_names(gb_vec *binary, gb_error *err);
