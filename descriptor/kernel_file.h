/* Reads a .kernel file, with the sources, headers and library that it names. */
#pragma once

#include "descriptor/draft.h"

/* Appends a file's content; NOT_FOUND if there is no such file. */
typedef gb_status gb_read_fn(const char *path, gb_vec *content, gb_error *err);

gb_read_fn gb_read_from_disk;

/* Fills an initialized draft and finishes it. Errors name the file, and the line where one is at
 * fault. */
gb_status gb_kernel_file_read(const char *path, gb_read_fn *read, gb_draft *draft, gb_error *err);

/* The language that a file's name tells, or GB_TARGET_NONE. */
gb_target gb_target_of_path(const char *path);

/* Gives an implementation the source at `path`, or with `text` that under the file's name. */
gb_status gb_source_read(const char *path, const char *text, gb_read_fn *read, gb_draft *draft,
                         gb_target target, gb_error *err);

/* Adds the headers that it includes, from beside it or from a folder that its options name. */
gb_status gb_includes_read(const char *path, gb_read_fn *read, gb_draft *draft, gb_target target,
                           gb_error *err);
