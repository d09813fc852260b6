/* The files that gbctl reads arrays from. */
#include "client/gbctl/array.h"
#include "tests/fuzz/fuzz.h"

static gb_status read_picked(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    return gbc_read_columns(name, content, content.size % 2 ? "b,1" : "2-3", array, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gbc_reader *const READERS[] = {gbc_read_table, read_picked, gbc_read_npy, gbc_read_json,
                                   gbc_read_pgm};
    for (size_t i = 0; i < GB_COUNT(READERS); i++) {
        gbc_array array = {.type = (gb_type)(GB_I8 + size % GB_F64)};
        gb_error err;
        if (READERS[i]("f", (gb_bytes){data, size}, &array, &err) == GB_OK &&
            gbc_array_count(&array))
            gb_number_load(array.type, (const char *)array.data + (gbc_array_count(&array) - 1) *
                                                                      gb_type_size(array.type));
        gbc_array_free(&array);
    }
    return 0;
}
