/* A view of bytes that somebody else owns. */
#pragma once

#include "base/base.h"

typedef struct gb_bytes {
    const void *data;
    size_t size;
} gb_bytes;

/* Moves past `size` bytes, or to the end. */
static inline void gb_bytes_skip(gb_bytes *bytes, size_t size)
{
    size = GB_MIN(size, bytes->size);
    if (size)
        *bytes = (gb_bytes){(const char *)bytes->data + size, bytes->size - size};
}

/* Copies the first `size` bytes out and moves past them. False if there are fewer. */
static inline bool gb_bytes_take(gb_bytes *bytes, void *to, size_t size)
{
    if (size > bytes->size)
        return false;
    if (size)
        memcpy(to, bytes->data, size);
    gb_bytes_skip(bytes, size);
    return true;
}

static inline gb_bytes gb_bytes_without_byte_order_mark(gb_bytes text)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        gb_bytes_skip(&text, 3);
    return text;
}
