/* Freed objects of one size, kept to be used again. A burst of requests takes and frees far more
 * of them at once than malloc keeps at hand. For one thread. */
#pragma once

#include <stdlib.h>

#include "base/base.h"

enum {
#ifdef GB_SANITIZED
    GB_MOST_SPARES = 0 /* so that a use after free shows */
#else
    GB_MOST_SPARES = 256
#endif
};

/* Set `size`, over zeros. */
typedef struct gb_spares {
    size_t size;
    int count;
    struct gb_spare {
        struct gb_spare *next;
    } * first;
} gb_spares;

/* As malloc. */
static inline void *gb_spares_take(gb_spares *spares)
{
    struct gb_spare *spare = spares->first;
    if (!spare)
        return malloc(spares->size);
    spares->first = spare->next;
    spares->count--;
    return spare;
}

static inline void gb_spares_put(gb_spares *spares, void *object)
{
    struct gb_spare *spare = object;
    if (!spare || spares->count >= GB_MOST_SPARES) {
        free(spare);
        return;
    }
    spare->next = spares->first;
    spares->first = spare;
    spares->count++;
}
