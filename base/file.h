/* Whole files and folders. These block, and their errors name the path. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

/* An error for `errno`: NOT_FOUND, PERMISSION_DENIED or FAILED_PRECONDITION. */
gb_status gb_file_fail(gb_error *err, const char *action, const char *path);

/* Appends the rest of a file or pipe. A NUL follows the content and is not counted. */
gb_status gb_file_read_fd(int fd, const char *name, size_t limit, gb_vec *content, gb_error *err);
gb_status gb_file_read(const char *path, size_t limit, gb_vec *content, gb_error *err);

/* False, with `errno` set, unless all of it was written. */
bool gb_file_write_all(int fd, const void *data, size_t size);

/* A file that takes the place of `path` whole, or not at all. A device or pipe at `path` is
 * written in place, and a symbolic link is followed. */
typedef struct gb_new_file {
    FILE *stream;
    char *path, *temporary;
} gb_new_file;

gb_status gb_new_file_open(gb_new_file *file, const char *path, mode_t mode, gb_error *err);

/* Each closes the file. A `durable` one survives a power cut. */
gb_status gb_new_file_commit(gb_new_file *file, bool durable, gb_error *err);
void gb_new_file_discard(gb_new_file *file);

/* Durably replaces a file that only its owner may read. */
gb_status gb_file_replace(const char *path, const gb_bytes *parts, size_t count, gb_error *err);

/* Durably removes a file, if it is there. */
gb_status gb_file_remove(const char *path, gb_error *err);

/* Shared memory that holds zeros and is sealed at its size, or -1 with `errno` set. */
int gb_memfd_new(uint64_t size);

/* Makes a folder and those above it. */
gb_status gb_folder_make(const char *path, mode_t mode, gb_error *err);

/* The paths of a folder's files that end in `suffix` and are not hidden, sorted. */
gb_status gb_folder_list(const char *folder, const char *suffix, gb_arena *arena, char ***paths,
                         size_t *count, gb_error *err);

/* `name` as seen from the folder that holds `file`. */
char *gb_path_beside(gb_arena *arena, const char *file, const char *name);
const char *gb_path_name(const char *path);
