#include "base/encoding.h"

enum {
    BYTE_ORDER_MARK = 0xfeff
};

typedef struct encoding {
    size_t width;
    bool big_endian;
} encoding;

/* 0 at the end. */
static uint32_t take_unit(gb_bytes *text, encoding how)
{
    unsigned char bytes[4] = {0};
    uint32_t unit = 0;
    gb_bytes_take(text, bytes, how.width);
    for (size_t i = 0; i < how.width; i++)
        unit = unit << 8 | bytes[how.big_endian ? i : how.width - 1 - i];
    return unit;
}

/* Without a mark, two wide ASCII characters give it away. */
static bool starts_as(gb_bytes text, encoding how)
{
    uint32_t first = take_unit(&text, how);
    uint32_t second = take_unit(&text, how);
    return first == BYTE_ORDER_MARK || (first && first < 0x80 && second && second < 0x80);
}

static bool take_character(gb_bytes *text, encoding how, uint32_t *character)
{
    if (text->size < how.width)
        return false;
    *character = take_unit(text, how);
    if (how.width == 2 && *character >> 10 == 0xd800 >> 10) {
        uint32_t low = take_unit(text, how);
        *character = 0x10000 + ((*character & 0x3ff) << 10) + (low & 0x3ff);
        return low >> 10 == 0xdc00 >> 10;
    }
    return *character <= 0x10ffff && *character >> 11 != 0xd800 >> 11;
}

static void append_utf8(gb_vec *text, uint32_t character)
{
    static const unsigned char LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    size_t tail = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    unsigned char bytes[4];
    for (size_t i = tail; i > 0; i--, character >>= 6)
        bytes[i] = (unsigned char)(0x80 | (character & 0x3f));
    bytes[0] = (unsigned char)(LEADS[tail] | character);
    gb_vec_append(text, bytes, tail + 1);
}

static gb_status convert(const char *name, gb_bytes text, encoding how, gb_vec *to, gb_error *err)
{
    size_t line = 1;
    for (uint32_t character; text.size && !to->failed; line += character == '\n') {
        if (!take_character(&text, how, &character) || !character)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s: line %zu is not valid UTF-%zu text", name,
                           line, 8 * how.width);
        append_utf8(to, character);
    }
    return to->failed ? gb_out_of_memory(err) : GB_OK;
}

gb_status gb_text_decode(const char *name, gb_bytes *text, gb_vec *storage, gb_error *err)
{
    /* UTF-32 comes first, since its little-endian mark starts as UTF-16's does. */
    static const encoding WIDE[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    for (size_t i = 0; i < GB_COUNT(WIDE); i++) {
        if (starts_as(*text, WIDE[i])) {
            GB_TRY(convert(name, *text, WIDE[i], storage, err));
            *text = (gb_bytes){storage->data, storage->size};
            break;
        }
    }
    *text = gb_bytes_without_byte_order_mark(*text);
    return GB_OK;
}
