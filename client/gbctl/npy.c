/* NumPy's .npy files: versions 1 to 3, either byte order, C or Fortran order. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "client/gbctl/array.h"
#include "client/gbctl/cli.h"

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

typedef struct layout {
    gb_type type;
    bool big_endian, fortran;
} layout;

bool gbc_is_npy(gb_bytes content)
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

static gb_status parse_type(const char *value, layout *found, gb_error *err)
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

static gb_status parse_shape(const char *value, gbc_array *array, gb_error *err)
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

static gb_status parse_header(gb_bytes *content, layout *found, gbc_array *array, gb_error *err)
{
    unsigned char start[MAGIC_SIZE + 2];
    uint32_t length = 0;
    char header[LONGEST_HEADER + 1] = "";
    if (!gbc_is_npy(*content) || !gb_bytes_take(content, start, sizeof start))
        return gb_fail(err, GB_INVALID_ARGUMENT, "it is not a .npy file");
    unsigned version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return gb_fail(err, GB_INVALID_ARGUMENT, "it has the unknown version %u", version);
    if (!gb_bytes_take(content, &length, version == 1 ? 2 : 4) || length > LONGEST_HEADER ||
        !gb_bytes_take(content, header, length))
        return gb_fail(err, GB_INVALID_ARGUMENT, "its header is cut short or too long");
    found->fortran = gb_text_after(value_of(header, "fortran_order"), "True");
    GB_TRY(parse_type(value_of(header, "descr"), found, err));
    return parse_shape(value_of(header, "shape"), array, err);
}

/* Where the element with this row-major index lies in column-major order. */
static uint64_t fortran_index(const gbc_array *array, uint64_t index)
{
    uint64_t place = 0;
    for (size_t i = array->rank; i-- > 0; index /= array->shape[i])
        place = place * array->shape[i] + index % array->shape[i];
    return place;
}

static gb_status convert(const unsigned char *data, layout from, gbc_array *array, gb_error *err)
{
    size_t size = gb_type_size(from.type);
    uint64_t count = gbc_array_count(array);
    for (uint64_t i = 0; i < count; i++) {
        const unsigned char *element = data + size * (from.fortran ? fortran_index(array, i) : i);
        unsigned char bytes[8];
        for (size_t k = 0; k < size; k++)
            bytes[k] = element[from.big_endian ? size - 1 - k : k];
        gb_status status = gbc_array_push(array, gb_number_load(from.type, bytes), err);
        if (status != GB_OK) {
            gb_error_prefix(err, "element %" PRIu64, i);
            return status;
        }
    }
    return GB_OK;
}

static gb_status read_npy(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    layout found;
    GB_TRY(parse_header(&content, &found, array, err));
    uint64_t size = gb_multiply_saturating(gbc_array_count(array), gb_type_size(found.type));
    if (size != content.size)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "it has %zu bytes of data, but %s%s takes %" PRIu64, content.size,
                       gb_type_name(found.type), gb_shape_show(array->shape, array->rank).text,
                       size);
    if (found.type == array->type && !found.big_endian && (!found.fortran || array->rank < 2)) {
        array->data = content.data;
        return GB_OK;
    }
    GB_TRY(convert(content.data, found, array, err));
    if (found.type != array->type)
        gbc_remark("%s: converted from %s to %s", name, gb_type_name(found.type),
                   gb_type_name(array->type));
    return GB_OK;
}

gb_status gbc_read_npy(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    gb_status status = read_npy(name, content, array, err);
    if (status != GB_OK)
        gb_error_prefix(err, "%s", name);
    return status;
}

gb_status gbc_write_npy_header(FILE *out, const gbc_array *array, gb_error *err)
{
    size_t known = 0;
    while (known < GB_COUNT(CODES) && CODES[known].type != array->type)
        known++;
    if (known == GB_COUNT(CODES))
        return gb_fail(err, GB_INVALID_ARGUMENT, ".npy has no type %s; write .bin, .csv or .json",
                       gb_type_name(array->type));
    if (gbc_array_is_ragged(array))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       ".npy cannot hold rows of different lengths; write .csv or .json");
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
