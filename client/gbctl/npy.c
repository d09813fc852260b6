/* The elements of a .npy file, in either byte order and in C or Fortran order. */
#include <inttypes.h>

#include "client/gbctl/array.h"
#include "client/gbctl/cli.h"
#include "proto/npy.h"

/* Where the element with this row-major index lies in column-major order. */
static uint64_t fortran_index(const gbc_array *array, uint64_t index)
{
    uint64_t place = 0;
    for (size_t i = array->rank; i-- > 0; index /= array->shape[i])
        place = place * array->shape[i] + index % array->shape[i];
    return place;
}

static gb_status convert(const unsigned char *data, gb_npy from, gbc_array *array, gb_error *err)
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
    gb_npy found;
    GB_TRY(gb_npy_read_header(&content, &found, err));
    array->rank = found.rank;
    memcpy(array->shape, found.shape, sizeof array->shape);
    if (!array->type)
        array->type = found.type;
    if (found.type == array->type && gb_npy_is_plain(&found)) {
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
