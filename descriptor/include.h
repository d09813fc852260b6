/* Local `#include "..."` lines in a kernel's source. */
#pragma once

#include "descriptor/descriptor.h"

typedef struct gb_include {
    const char *line, *line_end; /* the directive's line, without its newline */
    unsigned line_number;
    char path[256]; /* of the header, from the main source's folder */
} gb_include;

/* Finds the next one, from an `include` of all zeros. Passes over comments, but not over #if.
 * `file.name` is the path of the file itself from the main source's folder. */
bool gb_include_next(gb_source_file file, gb_include *include);

/* Writes the source with its headers in place, and #line directives that keep a compiler's log
 * true. One text needs no files on disk and means the same to every compiler. It ends in a NUL. */
gb_status gb_include_expand(const gb_implementation *implementation, gb_vec *text, gb_error *err);
