#include "client/gbctl/columns.h"

#include <stdlib.h>
#include <strings.h>

enum {
    MOST_NAMES_SHOWN = 16
};

static bool parse_range(gbc_span word, gbc_column *column)
{
    char *end;
    if (!gb_is_digit(*word.at))
        return false;
    size_t first = strtoull(word.at, &end, 10);
    size_t last = *end == '-' && gb_is_digit(end[1]) ? strtoull(end + 1, &end, 10) : first;
    if (end == word.end)
        *column = (gbc_column){.first = first, .last = last};
    return end == word.end;
}

gb_status gbc_columns_parse(gbc_columns *columns, const char *list, gb_error *err)
{
    gbc_span rest = {list, list + strlen(list)};
    for (gbc_span word; gbc_next_cell(&rest, ',', &word); columns->count++) {
        gbc_column column = {word};
        bool quoted = word.at > list && word.at[-1] == '"';
        bool numbered = !quoted && parse_range(word, &column);
        if (numbered ? !column.first || column.last < column.first : word.at == word.end)
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "'%.*s' is no column; they have names, or numbers from 1 as in 2 or 2-5",
                           (int)gbc_span_length(word), word.at);
        columns->unplaced |= !numbered;
        gb_vec_append(&columns->picks, &column, sizeof column);
    }
    if (!columns->count)
        return gb_fail(err, GB_INVALID_ARGUMENT, "no column follows the ':'");
    return columns->picks.failed ? gb_out_of_memory(err) : GB_OK;
}

/* How many cells have the name. Letter case matters only where it tells two apart. */
static size_t place(gbc_column *column, gbc_span line, char separator)
{
    size_t length = gbc_span_length(column->name);
    size_t exact = 0;
    size_t loose = 0;
    gbc_span cell;
    for (size_t number = 1; gbc_next_cell(&line, separator, &cell); number++) {
        if (gbc_span_length(cell) != length || strncasecmp(cell.at, column->name.at, length) != 0)
            continue;
        bool same = memcmp(cell.at, column->name.at, length) == 0;
        if (same || !exact)
            column->first = column->last = number;
        exact += same;
        loose++;
    }
    return exact ? exact : loose;
}

bool gbc_columns_place(gbc_columns *columns, gbc_span line, char separator)
{
    gbc_column *picks = columns->picks.data;
    columns->unplaced = false;
    for (gbc_column *column = picks; column < picks + columns->count; column++) {
        column->matches = column->name.at ? place(column, line, separator) : 1;
        columns->unplaced |= !column->matches;
    }
    return !columns->unplaced;
}

gb_status gbc_columns_check(const gbc_columns *columns, gb_error *err)
{
    const gbc_column *picks = columns->picks.data;
    for (const gbc_column *column = picks; column < picks + columns->count; column++)
        if (column->matches > 1)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%zu columns are named '%.*s'; pick by number",
                           column->matches, (int)gbc_span_length(column->name), column->name.at);
    return GB_OK;
}

gb_status gbc_columns_missing(gbc_columns *columns, gbc_span heading, gb_error *err)
{
    char separator = gbc_separator_of(heading);
    gbc_columns_place(columns, heading, separator);
    const gbc_column *column = columns->picks.data;
    for (size_t left = columns->count; left > 1 && column->matches; left--)
        column++;
    gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "no column '%.*s'",
                               (int)gbc_span_length(column->name), column->name.at);
    gbc_span cell;
    for (size_t i = 0; i < MOST_NAMES_SHOWN && gbc_next_cell(&heading, separator, &cell); i++)
        gb_error_append(err, "%s'%.*s'", i ? ", " : " among ",
                        (int)GB_MIN(gbc_span_length(cell), 40), cell.at);
    if (gbc_next_cell(&heading, separator, &cell))
        gb_error_append(err, " and more");
    return status;
}
