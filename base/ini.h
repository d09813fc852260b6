/* The INI dialect of configuration and kernel files.
 *
 * Keys and sections ignore case, indentation means nothing, no line continues another, and '#' or
 * ';' starts a comment at the start of a line or after a blank. */
#pragma once

#include "base/file.h"

/* Gets the section and key in lower case. At a section's header, `key` and `value` are NULL. */
typedef gb_status gb_ini_fn(void *context, const char *section, const char *key, const char *value,
                            gb_error *err);

/* Stops at the first error, and puts "NAME:LINE: " before its message. */
gb_status gb_ini_parse(const char *name, gb_bytes text, gb_ini_fn *visit, void *context,
                       gb_error *err);
