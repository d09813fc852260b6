/* Columns of text, each as wide as its content. */
#pragma once

#include <stdio.h>

#include "base/vec.h"

enum {
    GBC_MOST_COLUMNS = 16
};

typedef struct gbc_grid {
    const char *sides; /* 'l' or 'r' for each column */
    size_t widths[GBC_MOST_COLUMNS];
    gb_vec lines; /* each is its kind, its text and a NUL */
} gbc_grid;

/* Tabs part a row's cells. A note is printed as it is. */
void gbc_grid_row(gbc_grid *grid, const char *format, ...) GB_PRINTF(2);
void gbc_grid_note(gbc_grid *grid, const char *format, ...) GB_PRINTF(2);

/* Also frees it. */
void gbc_grid_print(gbc_grid *grid, FILE *out);
