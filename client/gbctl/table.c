/* Text tables: headings, and then rows of numbers. */
#include "base/encoding.h"
#include "client/gbctl/array.h"
#include "client/gbctl/cli.h"
#include "client/gbctl/columns.h"
#include "client/gbctl/decimal.h"

#define RELEASE_STEP (4 * GB_MIB)

enum {
    MOST_HEADING_LINES = 1000
};

/* Lines of one kind, for a remark. */
typedef struct tally {
    size_t count, first, last;
} tally;

typedef struct table {
    const char *name;
    gbc_array *array;
    gbc_columns columns;   /* none for all */
    gb_vec cells;          /* gbc_span: those of this line, where columns are picked */
    char separator;        /* '\0' until a line has shown it */
    bool started;          /* the headings are over */
    gbc_span likely_names; /* the heading to show if the picked names are in none */
    gbc_span rest;         /* of the text, after this line */
    char newline;
    size_t line;
    uint64_t rows, width; /* `row_lengths` stays empty while all are as wide as the first */
    tally headings, blanks;
    size_t blanks_ahead, first_blank_ahead; /* they count once a row follows */

    /* A separator at a row's end hides an empty cell if a line without one has more cells. */
    uint64_t longest_closed, shortest_open;
    size_t shortest_open_line;
} table;

static void count_lines(tally *lines, size_t first, size_t count)
{
    lines->first = lines->count ? lines->first : first;
    lines->last = first + count - 1;
    lines->count += count;
}

/* Semicolons come from the locales that write a decimal comma. */
static char point_for(char separator)
{
    return separator == ';' ? ',' : '.';
}

typedef struct census {
    size_t cells;
    bool any_number, any_text;
} census;

/* A cell that only starts as a number does is a mistyped one, and must not pass for a heading. */
static census survey(gbc_span line, char separator)
{
    census found = {0};
    gb_number number;
    for (gbc_span cell; !found.any_number && gbc_next_cell(&line, separator, &cell);) {
        found.cells++;
        if (cell.at == cell.end)
            continue;
        found.any_text = true;
        found.any_number = gb_is_digit(*cell.at) || (*cell.at == '#' && !gbc_is_comment(cell)) ||
                           gbc_decimal_parse(cell.at, cell.end, point_for(separator), &number);
    }
    return found;
}

static gb_status at_column(const table *t, uint64_t column, gb_status status, gb_error *err)
{
    if (status != GB_OK)
        gb_error_prefix(err, "%s: line %zu, column %llu", t->name, t->line,
                        (unsigned long long)column);
    return status;
}

static gb_status read_cell(const table *t, gbc_span cell, gb_error *err)
{
    gb_number number;
    if (cell.at == cell.end)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the cell is empty");
    if (!gbc_decimal_parse(cell.at, cell.end, point_for(t->separator), &number))
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%.*s' is not a number",
                       (int)GB_MIN(gbc_span_length(cell), 40), cell.at);
    return gbc_array_push(t->array, number, err);
}

static gb_status read_all_cells(table *t, gbc_span line, uint64_t *count, gb_error *err)
{
    bool open = gbc_ends_in_separator(line, t->separator);
    char point = point_for(t->separator);
    for (gbc_span cell; line.at < line.end;) {
        gb_number number;
        gb_status status;
        const char *end = gbc_decimal_scan(line.at, line.end, point, &number);
        if (end && (end == line.end || *end == t->separator)) {
            line.at = end + (end < line.end);
            status = gbc_array_push(t->array, number, err);
        } else if (gbc_next_cell(&line, t->separator, &cell)) {
            status = read_cell(t, cell, err);
        } else {
            break;
        }
        GB_TRY(at_column(t, ++*count, status, err));
    }
    if (!open) {
        t->longest_closed = GB_MAX(t->longest_closed, *count);
    } else if (!t->shortest_open || *count < t->shortest_open) {
        t->shortest_open = *count;
        t->shortest_open_line = t->line;
    }
    return GB_OK;
}

static gb_status read_picked_cells(table *t, gbc_span line, uint64_t *count, gb_error *err)
{
    gb_vec_clear(&t->cells);
    for (gbc_span cell; gbc_next_cell(&line, t->separator, &cell);)
        gb_vec_append(&t->cells, &cell, sizeof cell);
    if (t->cells.failed)
        return gb_out_of_memory(err);
    const gbc_span *cells = t->cells.data;
    const gbc_column *picks = t->columns.picks.data;
    size_t length = t->cells.size / sizeof *cells;
    for (const gbc_column *pick = picks; pick < picks + t->columns.count; pick++) {
        for (size_t column = pick->first; column <= pick->last; column++, ++*count) {
            gb_status status = column <= length ? read_cell(t, cells[column - 1], err)
                                                : gb_fail(err, GB_INVALID_ARGUMENT,
                                                          "the row ends after column %zu", length);
            GB_TRY(at_column(t, column, status, err));
        }
    }
    return GB_OK;
}

static gb_status read_row(table *t, gbc_span line, gb_error *err)
{
    uint64_t length = 0;
    GB_TRY((t->columns.count ? read_picked_cells : read_all_cells)(t, line, &length, err));
    gb_vec *lengths = &t->array->row_lengths;
    t->width = t->rows ? t->width : length;
    if (length != t->width || lengths->size) {
        for (uint64_t row = lengths->size / sizeof length; row < t->rows; row++)
            gb_vec_append(lengths, &t->width, sizeof length);
        gb_vec_append(lengths, &length, sizeof length);
    }
    if (t->rows++ && t->blanks_ahead)
        count_lines(&t->blanks, t->first_blank_ahead, t->blanks_ahead);
    t->blanks_ahead = 0;
    return lengths->failed ? gb_out_of_memory(err) : GB_OK;
}

/* The next line that is neither blank nor a comment, if one comes soon. */
static gbc_span look_ahead(const table *t)
{
    gbc_span rest = t->rest;
    for (size_t lines = 0; rest.at < rest.end && lines < MOST_HEADING_LINES; lines++) {
        gbc_span line = gbc_span_trim(gbc_next_line(&rest, t->newline, &lines));
        if (line.at < line.end && !gbc_is_comment(line))
            return line;
    }
    return (gbc_span){rest.end, rest.end};
}

/* A title is one cell with words in it, whatever its blanks and digits. */
static bool is_title(const table *t, gbc_span line, char separator)
{
    gbc_span word;
    if (separator != ' ' || !gbc_next_cell(&line, ' ', &word) || word.at == word.end)
        return false;
    bool wordy = gb_is_name_start(*word.at) || (unsigned char)*word.at >= 0x80;
    /* Where columns are picked, the first may hold each row's label. */
    return wordy && !survey(word, ' ').any_number &&
           (!t->columns.count || gbc_separator_of(look_ahead(t)) != ' ');
}

/* Ends the headings if this line has all the picked names. Blanks may be part of a lone name. */
static gb_status look_for_names(table *t, gbc_span line, bool in_comment, gb_error *err)
{
    char separator = gbc_separator_of(line);
    if (separator == ' ' && gbc_columns_place(&t->columns, line, '\0'))
        separator = '\0';
    bool placed = gbc_columns_place(&t->columns, line, separator);
    /* A title or a comment may only mention them. */
    if (placed && (in_comment || !separator || separator == ' ')) {
        gbc_span next = look_ahead(t);
        char next_separator = gbc_separator_of(next);
        placed = next.at == next.end || (survey(next, next_separator).any_number &&
                                         (in_comment || !separator || next_separator == ' '));
        if (in_comment)
            separator = next_separator;
        t->columns.unplaced = !placed;
    }
    if (placed) {
        t->started = true;
        t->separator = separator;
        gb_status status = gbc_columns_check(&t->columns, err);
        if (status != GB_OK)
            gb_error_prefix(err, "%s: line %zu", t->name, t->line);
        return status;
    }
    if (!t->likely_names.at || !survey(line, separator).any_number)
        t->likely_names = line;
    return GB_OK;
}

/* Ends the headings if this line has a number. */
static void look_for_numbers(table *t, gbc_span line)
{
    char separator = gbc_separator_of(line);
    census found = survey(line, separator);
    t->started = found.any_number && !is_title(t, line, separator);
    if (!t->started)
        t->longest_closed = gbc_ends_in_separator(line, separator) ? 0 : found.cells;
    else if (separator != t->separator)
        t->longest_closed = 0;
    t->separator = separator;
}

static bool is_one_number(gbc_span text)
{
    return gbc_decimal_scan(text.at, text.end, '.', &(gb_number){0}) == text.end;
}

/* `breaks` counts the newlines within it. */
static gb_status read_line(table *t, gbc_span line, size_t breaks, gb_error *err)
{
    gbc_span content = gbc_span_trim(line);
    if (content.at == content.end) {
        t->first_blank_ahead = t->blanks_ahead++ ? t->first_blank_ahead : t->line;
        return GB_OK;
    }
    /* numpy.savetxt writes its header as a comment. */
    if (gbc_is_comment(content))
        return t->columns.unplaced
                   ? look_for_names(t, (gbc_span){content.at + 1, line.end}, true, err)
                   : GB_OK;
    line = gbc_without_comment(line);
    if (!t->started) {
        bool by_name = t->columns.unplaced;
        if (by_name)
            GB_TRY(look_for_names(t, line, false, err));
        else
            look_for_numbers(t, line);
        if (!t->started)
            count_lines(&t->headings, t->line, 1 + breaks);
        if (!t->started || by_name)
            return GB_OK;
    }
    if (!t->separator && !t->columns.count && !is_one_number(content))
        t->separator = gbc_separator_of(line);
    if (gb_is_digit(*content.at) || *content.at == '-' || survey(line, t->separator).any_text)
        return read_row(t, line, err);
    count_lines(&t->blanks, t->line, 1);
    return GB_OK;
}

static gb_status finish(table *t, gb_error *err)
{
    if (t->columns.unplaced && t->likely_names.at) {
        gb_status status = gbc_columns_missing(&t->columns, t->likely_names, err);
        gb_error_prefix(err, "%s", t->name);
        return status;
    }
    if (!t->rows)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no row of numbers%s", t->name,
                       t->headings.count > MOST_HEADING_LINES ? " near its start" : "");
    if (t->shortest_open && t->shortest_open < t->longest_closed) {
        t->line = t->shortest_open_line;
        return at_column(t, t->shortest_open + 1,
                         gb_fail(err, GB_INVALID_ARGUMENT, "the cell is empty"), err);
    }
    if (t->headings.count == 1)
        gbc_remark("%s: line %zu is taken as a heading", t->name, t->headings.first);
    else if (t->headings.count)
        gbc_remark("%s: lines %zu to %zu are taken as headings", t->name, t->headings.first,
                   t->headings.last);
    if (t->blanks.count)
        gbc_remark("%s: passed over %zu blank row%s, from line %zu", t->name, t->blanks.count,
                   t->blanks.count == 1 ? "" : "s", t->blanks.first);
    t->array->rank = gbc_array_is_ragged(t->array) ? 1 : 2;
    t->array->shape[0] = t->rows;
    t->array->shape[1] = t->array->rank == 2 ? t->width : 0;
    return GB_OK;
}

static gb_status check_is_text(const char *name, gb_bytes content, gb_error *err)
{
    if (content.size && memchr(content.data, '\0', GB_MIN(content.size, 4 * GB_KIB)))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%s is not text; save a spreadsheet as .csv, unpack an archive, or end the "
                       "name of raw data in .bin",
                       name);
    return GB_OK;
}

static gb_status read_text(table *t, gb_bytes content, gb_error *err)
{
    if (!content.size)
        return finish(t, err);
    GB_TRY(check_is_text(t->name, content, err));
    const char *start = content.data;
    t->rest = (gbc_span){start, start + content.size};
    t->newline = memchr(start, '\n', content.size) ? '\n' : '\r';
    for (size_t released = 0;
         t->rest.at < t->rest.end && t->headings.count <= MOST_HEADING_LINES;) {
        size_t breaks = 0;
        gbc_span line = gbc_next_line(&t->rest, t->newline, &breaks);
        line.end -= line.at < line.end && line.end[-1] == '\r';
        t->line++;
        GB_TRY(read_line(t, line, breaks, err));
        t->line += breaks;
        if ((size_t)(t->rest.at - start) > released + RELEASE_STEP)
            gbc_array_done_with(t->array, released = (size_t)(t->rest.at - start));
    }
    return finish(t, err);
}

gb_status gbc_read_columns(const char *name, gb_bytes content, const char *columns,
                           gbc_array *array, gb_error *err)
{
    table t = {.name = name, .array = array};
    gb_vec decoded = {0};
    gb_status status = columns ? gbc_columns_parse(&t.columns, columns, err) : GB_OK;
    if (status == GB_OK)
        status = gb_text_decode(name, &content, &decoded, err);
    if (status == GB_OK)
        status = read_text(&t, content, err);
    gb_vec_free(&decoded);
    gb_vec_free(&t.cells);
    gb_vec_free(&t.columns.picks);
    return status;
}

gb_status gbc_read_table(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    return gbc_read_columns(name, content, NULL, array, err);
}
