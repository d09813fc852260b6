/* Text tables: cells with commas, semicolons, tabs or spaces between them. */
#include <iconv.h>

#include "base/text.h"
#include "client/gbctl/array.h"
#include "client/gbctl/cli.h"

typedef struct span {
    const char *at, *end;
} span;

typedef struct table {
    const char *name;
    gbc_array *array;
    char separator; /* ' ' stands for any run of blanks; '\0' until a row has shown it */
    size_t line;
} table;

static span trimmed(span text)
{
    while (text.at < text.end && gb_is_blank(*text.at))
        text.at++;
    while (text.at < text.end && gb_is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* The first of `wanted` outside quotes, or the end. */
static const char *find(span text, char wanted)
{
    for (bool quoted = false; text.at < text.end; text.at++) {
        quoted ^= *text.at == '"';
        if (!quoted && (wanted == ' ' ? gb_is_blank(*text.at) : *text.at == wanted))
            break;
    }
    return text.at;
}

static char separator_of(span line)
{
    for (const char *candidate = ";\t,"; *candidate; candidate++)
        if (find(line, *candidate) < line.end)
            return *candidate;
    line = trimmed(line);
    return find(line, ' ') < line.end ? ' ' : '\0';
}

/* Takes the next cell off the line. A separator at the line's end starts no cell. */
static bool next_cell(span *line, char separator, span *cell)
{
    span rest = trimmed(*line);
    if (rest.at == rest.end)
        return false;
    if (separator == ' ')
        *line = rest;
    const char *end = find(*line, separator);
    *cell = trimmed((span){line->at, end});
    line->at = end + (end < line->end);
    if (cell->end - cell->at >= 2 && *cell->at == '"' && cell->end[-1] == '"')
        *cell = trimmed((span){cell->at + 1, cell->end - 1});
    return true;
}

static bool parse_cell(span cell, char separator, gb_number *number)
{
    char text[400];
    size_t length = (size_t)(cell.end - cell.at);
    if (length >= sizeof text || memchr(cell.at, '\0', length))
        return false;
    memcpy(text, cell.at, length);
    text[length] = '\0';
    /* Semicolons come from the locales that write a decimal comma. */
    char *comma = separator == ';' ? strchr(text, ',') : NULL;
    if (comma)
        *comma = '.';
    return gb_number_parse(text, number);
}

/* A spreadsheet's errors, such as #N/A and #DIV/0!, start as comments do but stand in a cell. */
static bool is_comment(span line)
{
    const char *end = line.at + 1;
    while (end < line.end && ((*end >= 'A' && *end <= 'Z') || gb_is_digit(*end) || *end == '/'))
        end++;
    size_t length = (size_t)(end - line.at);
    bool is_error = (length > 1 && end < line.end && (*end == '!' || *end == '?')) ||
                    (length == 4 && memcmp(line.at, "#N/A", 4) == 0);
    return *line.at == '#' && !is_error;
}

typedef struct census {
    bool any_number, any_text;
} census;

/* A cell that only starts as a number does is a mistyped one, and must not pass for a heading. */
static census survey(span line, char separator)
{
    census found = {0};
    gb_number number;
    for (span cell; !found.any_number && next_cell(&line, separator, &cell);) {
        found.any_text |= cell.at < cell.end;
        found.any_number = parse_cell(cell, separator, &number) ||
                           (cell.at < cell.end &&
                            (gb_is_digit(*cell.at) || (*cell.at == '#' && !is_comment(cell))));
    }
    return found;
}

static gb_status read_cell(const table *t, span cell, gb_error *err)
{
    gb_number number;
    if (cell.at == cell.end)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the cell is empty");
    if (!parse_cell(cell, t->separator, &number))
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%.*s' is not a number",
                       (int)GB_MIN(cell.end - cell.at, 40), cell.at);
    return gbc_array_push(t->array, number, err);
}

static gb_status read_line(table *t, span line, gb_error *err)
{
    span content = trimmed(line);
    if (content.at == content.end || is_comment(content))
        return GB_OK;
    bool first = !t->array->row_lengths.size;
    if (first || !t->separator)
        t->separator = separator_of(line);
    /* A title is one cell with words in it, whatever its blanks and digits. */
    char between = t->separator;
    if (first && between == ' ' && gb_is_name_start(*content.at) &&
        !survey((span){content.at, find(content, ' ')}, ' ').any_number)
        between = '\0';
    census found = survey(line, between);
    if (!found.any_text)
        return GB_OK;
    if (first && !found.any_number) {
        gbc_remark("%s: line %zu is taken as a heading", t->name, t->line);
        return GB_OK;
    }
    uint64_t column = 0;
    for (span cell; next_cell(&line, t->separator, &cell);) {
        column++;
        gb_status status = read_cell(t, cell, err);
        if (status != GB_OK) {
            gb_error_prefix(err, "%s: line %zu, column %llu", t->name, t->line,
                            (unsigned long long)column);
            return status;
        }
    }
    gb_vec_append(&t->array->row_lengths, &column, sizeof column);
    return GB_OK;
}

static gb_status read_text(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    table t = {.name = name, .array = array};
    content = gb_bytes_without_byte_order_mark(content);
    const char *at = content.data;
    const char *end = content.size ? at + content.size : at;
    char newline = content.size && !memchr(at, '\n', content.size) ? '\r' : '\n';
    while (at < end) {
        const char *stop = memchr(at, newline, (size_t)(end - at));
        t.line++;
        GB_TRY(read_line(&t, (span){at, stop ? stop : end}, err));
        at = stop ? stop + 1 : end;
    }
    return gbc_array_settle_rows(array, err);
}

static bool from_utf16(gb_bytes content, gb_vec *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    char *from = gb_unconst(content.data);
    size_t room = 2 * content.size;
    char *to = gb_vec_extend(text, room);
    if ((intptr_t)converter == -1)
        return false;
    bool converted = to && iconv(converter, &from, &content.size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    text->size -= converted ? room : 0;
    return converted;
}

gb_status gbc_read_table(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    bool utf16 = content.size >= 2 && (memcmp(content.data, "\xff\xfe", 2) == 0 ||
                                       memcmp(content.data, "\xfe\xff", 2) == 0);
    if (!utf16)
        return read_text(name, content, array, err);
    gb_vec text = {0};
    gb_status status = from_utf16(content, &text)
                           ? read_text(name, (gb_bytes){text.data, text.size}, array, err)
                           : gb_fail(err, GB_INVALID_ARGUMENT, "%s is not valid UTF-16", name);
    gb_vec_free(&text);
    return status;
}
