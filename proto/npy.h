/* The header of NumPy's .npy files, versions 1 to 3. */
#pragma once

#include <stdio.h>

#include "base/bytes.h"
#include "proto/types.h"

typedef struct gb_npy {
    gb_type type;
    size_t rank;
    uint64_t shape[GB_MAX_RANK];
    bool big_endian, fortran;
} gb_npy;

bool gb_is_npy(gb_bytes content);

/* Moves `content` on to the elements, and checks that they are all there. */
gb_status gb_npy_read_header(gb_bytes *content, gb_npy *found, gb_error *err);

/* For little-endian elements in row-major order. */
gb_status gb_npy_write_header(FILE *out, const gb_npy *array, gb_error *err);

/* Whether the elements can be used as they lie. */
static inline bool gb_npy_is_plain(const gb_npy *npy)
{
    return !npy->big_endian && (!npy->fortran || npy->rank < 2);
}
