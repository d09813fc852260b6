/* Reads a .kernel file, with the sources, headers and library that it names. */
#pragma once

#include "descriptor/draft.h"

/* Appends a file's content; NOT_FOUND if there is no such file. */
typedef gb_status gb_read_fn(const char *path, gb_vec *content, gb_error *err);

gb_read_fn gb_read_from_disk;

/* Fills an initialized draft and finishes it. Errors name the file, and the line where one is at
 * fault. */
gb_status gb_kernel_file_read(const char *path, gb_read_fn *read, gb_draft *draft, gb_error *err);
