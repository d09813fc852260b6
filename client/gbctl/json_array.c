/* Nested arrays of numbers within a parsed JSON document. */
#include <jansson.h>

#include "client/gbctl/array.h"

static gb_status read_element(const json_t *value, gbc_array *array, gb_error *err)
{
    gb_number number = {GB_F64, .real = json_number_value(value)};
    if (json_is_integer(value))
        number = (gb_number){GB_I64, .integer = json_integer_value(value)};
    /* Strings are how "nan", "inf" and very large integers travel. */
    bool valid = json_is_number(value) ||
                 (json_is_string(value) && gb_number_parse(json_string_value(value), &number));
    size_t index = array->owned.size / gb_type_size(array->type);
    gb_status status = valid ? gbc_array_push(array, number, err)
                             : gb_fail(err, GB_INVALID_ARGUMENT, "it is not a number");
    if (status != GB_OK)
        gb_error_prefix(err, "element %zu", index);
    return status;
}

// NOLINTNEXTLINE(misc-no-recursion): GB_MAX_RANK bounds it
static gb_status read_level(const json_t *value, size_t depth, gbc_array *array, gb_error *err)
{
    if (depth == array->rank)
        return read_element(value, array, err);
    uint64_t length = json_array_size(value);
    bool is_row = array->rank == 2 && depth == 1;
    if (!json_is_array(value) || (!is_row && length != array->shape[depth]))
        return gb_fail(err, GB_INVALID_ARGUMENT, "the arrays at depth %zu differ in shape",
                       depth + 1);
    if (is_row)
        gb_vec_append(&array->row_lengths, &length, sizeof length);
    for (size_t i = 0; i < length; i++)
        GB_TRY(read_level(json_array_get(value, i), depth + 1, array, err));
    return GB_OK;
}

gb_status gbc_array_from_json(const json_t *root, gbc_array *array, gb_error *err)
{
    for (const json_t *first = root; json_is_array(first); first = json_array_get(first, 0)) {
        if (array->rank == GB_MAX_RANK)
            return gb_fail(err, GB_INVALID_ARGUMENT, "it nests more than %d deep", GB_MAX_RANK);
        array->shape[array->rank++] = json_array_size(first);
    }
    GB_TRY(read_level(root, 0, array, err));
    return array->rank == 2 ? gbc_array_settle_rows(array, err) : GB_OK;
}
