/* Compiles CUDA C with NVRTC, which needs no GPU. */
#pragma once

#include "backends/backend.h"

/* `architecture` is a compute capability such as 90. The binary is the kernel's symbol, padded to
 * GB_CUDA_NAMES_SIZE, and then a cubin, or PTX for a card that is newer than NVRTC. */
gb_status gb_nvrtc_compile(const gb_source *source, int architecture, gb_vec *binary, gb_vec *log,
                           gb_error *err);

/* Such as 1300 for 13.0. */
int gb_nvrtc_version(void);

enum {
    GB_CUDA_NAMES_SIZE = 1024
};
