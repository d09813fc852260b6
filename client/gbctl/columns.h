/* The columns that are picked from a table: names, numbers from 1, and ranges, as in price,3,5-8.
 * What is in double quotes is always a name. */
#pragma once

#include "base/vec.h"
#include "client/gbctl/cells.h"

typedef struct gbc_column {
    gbc_span name;      /* empty for one that is picked by number */
    size_t first, last; /* from 1; 0 until a heading has shown where the name is */
    size_t matches;     /* cells of the heading with that name */
} gbc_column;

typedef struct gbc_columns {
    gb_vec picks; /* gbc_column */
    size_t count;
    bool unplaced; /* some name has yet to be found */
} gbc_columns;

/* They point into the list. Free `picks` even if this fails. */
gb_status gbc_columns_parse(gbc_columns *columns, const char *list, gb_error *err);

/* Looks for the names in a line, and says whether it has them all. */
bool gbc_columns_place(gbc_columns *columns, gbc_span line, char separator);

/* Fails if the line that placed them has one twice. */
gb_status gbc_columns_check(const gbc_columns *columns, gb_error *err);

/* The error for a heading that lacks one. */
gb_status gbc_columns_missing(gbc_columns *columns, gbc_span heading, gb_error *err);
