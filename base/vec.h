/* A growing run of bytes, or of items of one type. All zeros is empty.
 *
 * A failed allocation sets `failed` and drops what follows, so a series of appends needs one check
 * at its end. */
#pragma once

#include "base/base.h"

typedef struct gb_vec {
    void *data;
    size_t size, capacity; /* bytes */
    bool failed;
} gb_vec;

/* Adds `size` uninitialized bytes and returns them, or NULL. */
void *gb_vec_extend(gb_vec *vec, size_t size);
void gb_vec_append(gb_vec *vec, const void *data, size_t size);

/* Empties it and keeps the memory. */
void gb_vec_clear(gb_vec *vec);
void gb_vec_free(gb_vec *vec);
