/* Writes arrays to files and to the terminal. Floats read back exactly, whatever the locale. */
#pragma once

#include "base/file.h"
#include "client/gbctl/array.h"

/* Fails unless the path ends in a known format. */
gb_status gbc_output_check(const char *path, gb_error *err);

/* The file appears whole or not at all. */
gb_status gbc_output_write(const char *path, const gbc_array *array, gb_error *err);

/* A binary format can be written piece by piece: open it for the whole array's type and shape, add
 * the elements to its stream, and commit it. */
bool gbc_output_is_binary(const char *path);
gb_status gbc_output_open(gb_new_file *file, const char *path, const gbc_array *whole,
                          gb_error *err);

/* A vector as a column, and anything else as rows along its last dimension. */
void gbc_output_table(FILE *out, const gbc_array *array, char separator);

/* The same with commas, but only the ends of what is long. Says whether it left anything out. */
bool gbc_output_glimpse(FILE *out, const gbc_array *array);

/* The elements as one flat JSON array. */
void gbc_output_flat_json(FILE *out, const gbc_array *array);
