#include "client/gbctl/array.h"

#include <sys/mman.h>

#include "base/units.h"

uint64_t gbc_array_count(const gbc_array *array)
{
    if (!gbc_array_is_ragged(array))
        return gb_shape_elements(array->shape, array->rank);
    uint64_t count = 0;
    for (uint64_t row = 0; row < array->shape[0]; row++)
        count += ((const uint64_t *)array->row_lengths.data)[row];
    return count;
}

gb_status gbc_array_push(gbc_array *array, gb_number number, gb_error *err)
{
    void *element = gb_vec_extend(&array->owned, gb_type_size(array->type));
    if (!element)
        return gb_out_of_memory(err);
    array->data = array->owned.data;
    if (!gb_number_store(number, array->type, element))
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s does not fit the type %s",
                       gb_number_show(number, GB_F64).text, gb_type_name(array->type));
    return GB_OK;
}

gb_status gbc_array_settle_rows(gbc_array *array, gb_error *err)
{
    if (array->row_lengths.failed)
        return gb_out_of_memory(err);
    const uint64_t *lengths = array->row_lengths.data;
    array->rank = 1;
    array->shape[0] = array->row_lengths.size / sizeof *lengths;
    for (uint64_t row = 1; row < array->shape[0]; row++)
        if (lengths[row] != lengths[0])
            return GB_OK;
    if (array->shape[0])
        array->shape[array->rank++] = lengths[0];
    gb_vec_free(&array->row_lengths);
    return GB_OK;
}

void gbc_array_fold(gbc_array *array, const char *const *expressions, size_t rank)
{
    uint64_t shape[GB_MAX_RANK] = {1};
    if (array->rank != 1 || gbc_array_is_ragged(array) || rank < 2 || rank > GB_MAX_RANK)
        return;
    for (size_t i = 1; i < rank; i++)
        if (gb_parse_count(expressions[i], &shape[i], NULL) != GB_OK || !shape[i])
            return;
    uint64_t row = gb_shape_elements(shape, rank);
    if (array->shape[0] % row)
        return;
    shape[0] = array->shape[0] / row;
    memcpy(array->shape, shape, sizeof shape);
    array->rank = rank;
}

void gbc_array_done_with(const gbc_array *array, uint64_t size)
{
    if (array->mapped.size)
        madvise(gb_unconst(array->mapped.data), GB_MIN(size, array->mapped.size), MADV_DONTNEED);
}

void gbc_array_free(gbc_array *array)
{
    gb_vec_free(&array->row_lengths);
    gb_vec_free(&array->owned);
    if (array->mapped.size)
        munmap(gb_unconst(array->mapped.data), array->mapped.size);
    *array = (gbc_array){0};
}
