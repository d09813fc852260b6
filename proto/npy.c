#include "proto/npy.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    LONGEST_HEADER = 4096,
};

static const struct {
    const char *code;
    gb_type type;
} CODES[] = {{"i1", GB_I8},  {"i2", GB_I16}, {"i4", GB_I32}, {"i8", GB_I64},
             {"u1", GB_U8},  {"u2", GB_U16}, {"u4", GB_U32}, {"u8", GB_U64},
             {"f2", GB_F16}, {"f4", GB_F32}, {"f8", GB_F64}, {"b1", GB_U8}};

bool gb_is_npy(gb_bytes content)
{
    return content.size >= MAGIC_SIZE && memcmp(content.data, MAGIC, MAGIC_SIZE) == 0;
}

/* The header is a Python dict. This finds where a key's value starts, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? gb_text_skip_blanks(at + 1) : "";
}

static gb_status parse_type(const char *value, gb_npy *found, gb_error *err)
{
    bool quoted = *value == '\'' || *value == '"';
    const char *code = quoted ? value + 1 + strspn(value + 1, "<>|=") : "";
    for (size_t i = 0; i < GB_COUNT(CODES); i++) {
        const char *rest = gb_text_after(code, CODES[i].code);
        if (rest && *rest == *value) {
            found->type = CODES[i].type;
            found->big_endian = value[1] == '>';
            return GB_OK;
        }
    }
    return gb_fail(err, GB_INVALID_ARGUMENT, "its dtype %.*s is not a plain integer or float",
                   (int)GB_MIN(strcspn(value, ","), 30), value);
}

static gb_status parse_shape(const char *value, gb_npy *array, gb_error *err)
{
    if (*value != '(')
        return gb_fail(err, GB_INVALID_ARGUMENT, "its header has no shape");
    for (value = gb_text_skip_blanks(value + 1); gb_is_digit(*value);
         value += strspn(value, "L, ")) {
        if (array->rank == GB_MAX_RANK)
            return gb_fail(err, GB_INVALID_ARGUMENT, "it has more than %d dimensions", GB_MAX_RANK);
        char *end;
        array->shape[array->rank++] = strtoull(value, &end, 10);
        value = end;
    }
    return *value == ')' ? GB_OK : gb_fail(err, GB_INVALID_ARGUMENT, "its shape is malformed");
}

gb_status gb_npy_read_header(gb_bytes *content, gb_npy *found, gb_error *err)
{
    *found = (gb_npy){0};
    unsigned char start[MAGIC_SIZE + 2];
    uint32_t length = 0;
    char header[LONGEST_HEADER + 1] = "";
    if (!gb_is_npy(*content) || !gb_bytes_take(content, start, sizeof start))
        return gb_fail(err, GB_INVALID_ARGUMENT, "it is not a .npy file");
    unsigned version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return gb_fail(err, GB_INVALID_ARGUMENT, "it has the unknown version %u", version);
    if (!gb_bytes_take(content, &length, version == 1 ? 2 : 4) || length > LONGEST_HEADER ||
        !gb_bytes_take(content, header, length))
        return gb_fail(err, GB_INVALID_ARGUMENT, "its header is cut short or too long");
    found->fortran = gb_text_after(value_of(header, "fortran_order"), "True");
    GB_TRY(parse_type(value_of(header, "descr"), found, err));
    GB_TRY(parse_shape(value_of(header, "shape"), found, err));
    uint64_t size = gb_multiply_saturating(gb_shape_elements(found->shape, found->rank),
                                           gb_type_size(found->type));
    if (size != content->size)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "it has %zu bytes of data, but %s%s takes %" PRIu64, content->size,
                       gb_type_name(found->type), gb_shape_show(found->shape, found->rank).text,
                       size);
    return GB_OK;
}

gb_status gb_npy_write_header(FILE *out, const gb_npy *array, gb_error *err)
{
    size_t known = 0;
    while (known < GB_COUNT(CODES) && CODES[known].type != array->type)
        known++;
    if (known == GB_COUNT(CODES))
        return gb_fail(err, GB_INVALID_ARGUMENT, ".npy has no type %s; write .bin, .csv or .json",
                       gb_type_name(array->type));
    gb_shape_text shape = gb_shape_show(array->shape, array->rank);
    char header[512];
    size_t length = (size_t)snprintf(
        header, sizeof header, "{'descr': '<%s', 'fortran_order': False, 'shape': (%.*s%s), }",
        CODES[known].code, (int)strlen(shape.text) - 2, shape.text + 1,
        array->rank == 1 ? "," : "");
    size_t preamble = MAGIC_SIZE + 4;
    uint16_t padded = (uint16_t)(gb_round_up(preamble + length + 1, 64) - preamble);
    fwrite(MAGIC "\1\0", 1, MAGIC_SIZE + 2, out);
    fwrite(&padded, sizeof padded, 1, out);
    fprintf(out, "%-*s\n", padded - 1, header);
    return GB_OK;
}
