#include "client/gbctl/grid.h"

#include <stdarg.h>
#include <stdlib.h>

enum {
    ROW = 'r',
    NOTE = 'n'
};

/* The last column takes the rest of the row. */
static size_t cell_length(const gbc_grid *grid, size_t column, const char *cell)
{
    return strcspn(cell, grid->sides[column + 1] ? "\t" : "");
}

__attribute__((format(printf, 3, 0))) static void add(gbc_grid *grid, char kind, const char *format,
                                                      va_list args)
{
    char *text;
    if (vasprintf(&text, format, args) < 0) {
        grid->lines.failed = true;
        return;
    }
    gb_vec_append(&grid->lines, &kind, 1);
    gb_vec_append(&grid->lines, text, strlen(text) + 1);
    const char *cell = text;
    for (size_t column = 0; kind == ROW && *cell; column++) {
        size_t length = cell_length(grid, column, cell);
        grid->widths[column] = GB_MAX(grid->widths[column], length);
        cell += length + (cell[length] != '\0');
    }
    free(text);
}

void gbc_grid_row(gbc_grid *grid, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(grid, ROW, format, args);
    va_end(args);
}

void gbc_grid_note(gbc_grid *grid, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(grid, NOTE, format, args);
    va_end(args);
}

static void print_row(const gbc_grid *grid, const char *cell, FILE *out)
{
    for (size_t column = 0; *cell; column++) {
        size_t length = cell_length(grid, column, cell);
        const char *next = cell + length + (cell[length] != '\0');
        int width = (int)grid->widths[column];
        if (grid->sides[column] == 'l')
            width = *next ? -width : 0;
        fprintf(out, "%s%*.*s", column ? "  " : "", width, (int)length, cell);
        cell = next;
    }
}

void gbc_grid_print(gbc_grid *grid, FILE *out)
{
    const char *lines = grid->lines.data;
    for (size_t at = 0; !grid->lines.failed && at < grid->lines.size;
         at += strlen(lines + at) + 1) {
        if (lines[at] == ROW)
            print_row(grid, lines + at + 1, out);
        else
            fputs(lines + at + 1, out);
        fputc('\n', out);
    }
    if (grid->lines.failed)
        fputs("(out of memory)\n", out);
    gb_vec_free(&grid->lines);
}
