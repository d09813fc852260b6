/* Grey pictures in Netpbm's binary PGM format, as rows of pixels. */
#include "base/text.h"
#include "client/gbctl/array.h"

/* Takes a number of the header, and the one blank after it. 0 if there is none. */
static uint64_t take_number(gb_bytes *rest)
{
    char c = ' ';
    for (bool comment = false; comment || gb_is_blank(c);) {
        if (!gb_bytes_take(rest, &c, 1))
            return 0;
        comment = c == '#' || (comment && c != '\n');
    }
    uint64_t number = 0;
    while (gb_is_digit(c) && number < UINT32_MAX) {
        number = 10 * number + (uint64_t)(c - '0');
        if (!gb_bytes_take(rest, &c, 1))
            return 0;
    }
    return gb_is_blank(c) ? number : 0;
}

gb_status gbc_read_pgm(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    char magic[2];
    if (!gb_bytes_take(&content, magic, sizeof magic) || memcmp(magic, "P5", sizeof magic) != 0)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s is not a binary PGM picture", name);
    array->rank = 2;
    array->shape[1] = take_number(&content);
    array->shape[0] = take_number(&content);
    uint64_t white = take_number(&content);
    uint64_t count = gbc_array_count(array);
    size_t depth = white > UINT8_MAX ? 2 : 1;
    if (!count || !white || white > UINT16_MAX || count > content.size / depth)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has a bad header, or is cut short", name);
    for (const uint8_t *at = content.data; count; count--, at += depth)
        GB_TRY(gbc_array_push(
            array, (gb_number){GB_I64, .integer = depth > 1 ? at[0] << 8 | at[1] : *at}, err));
    return GB_OK;
}
