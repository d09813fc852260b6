/* Arrays as gbctl reads and writes them. */
#pragma once

#include "base/bytes.h"
#include "base/vec.h"
#include "proto/types.h"

typedef struct gbc_array {
    gb_type type;
    size_t rank;
    uint64_t shape[GB_MAX_RANK];
    const void *data;

    /* Rows of different lengths, end to end: `shape[0]` of them, and a rank of 1. Else empty. */
    gb_vec row_lengths; /* uint64_t */

    gb_vec owned;    /* what `data` points into, unless it is */
    gb_bytes mapped; /* a file */
} gbc_array;

static inline bool gbc_array_is_ragged(const gbc_array *array)
{
    return array->row_lengths.size > 0;
}

uint64_t gbc_array_count(const gbc_array *array);

/* Adds an element to `owned`. The error, if it does not fit the type, says only that. */
gb_status gbc_array_push(gbc_array *array, gb_number number, gb_error *err);

/* Ends the building of rows: gives the array two dimensions, unless it is ragged. */
gb_status gbc_array_settle_rows(gbc_array *array, gb_error *err);

/* Lets go of the pages of a mapped file that hold its first `size` bytes of data. */
void gbc_array_done_with(const gbc_array *array, uint64_t size);

void gbc_array_free(gbc_array *array);

/* Each reads content into an array that has only its `type` set, converting to that type. `name` is
 * for messages. The array may point into the content. */
typedef gb_status gbc_reader(const char *name, gb_bytes content, gbc_array *array, gb_error *err);

gbc_reader gbc_read_table, gbc_read_npy, gbc_read_json, gbc_read_pgm;

/* Reads only some columns of a table; columns.h says how they are listed. NULL reads all. */
gb_status gbc_read_columns(const char *name, gb_bytes content, const char *columns,
                           gbc_array *array, gb_error *err);

/* As gbc_read_json, for JSON that is parsed already. */
struct json_t;
gb_status gbc_array_from_json(const struct json_t *root, gbc_array *array, gb_error *err);

/* Gives a vector more dimensions, if these expressions fix all but the first. */
void gbc_array_fold(gbc_array *array, const char *const *shape, size_t rank);
