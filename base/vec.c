#include "base/vec.h"

#include <stdlib.h>

void *gb_vec_extend(gb_vec *vec, size_t size)
{
    if (vec->failed)
        return NULL;
    size_t needed = gb_add_saturating(vec->size, size);
    if (needed > vec->capacity || !vec->data) {
        size_t capacity = GB_MAX(needed, 2 * vec->capacity + 256);
        void *data = capacity < SIZE_MAX / 2 ? realloc(vec->data, capacity) : NULL;
        if (!data) {
            vec->failed = true;
            return NULL;
        }
        vec->data = data;
        vec->capacity = capacity;
    }
    vec->size = needed;
    return (char *)vec->data + needed - size;
}

void gb_vec_append(gb_vec *vec, const void *data, size_t size)
{
    void *room = gb_vec_extend(vec, size);
    if (room && size)
        memcpy(room, data, size);
}

void gb_vec_clear(gb_vec *vec)
{
    vec->size = 0;
    vec->failed = false;
}

void gb_vec_free(gb_vec *vec)
{
    free(vec->data);
    *vec = (gb_vec){0};
}
