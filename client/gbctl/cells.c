#include "client/gbctl/cells.h"

static const char *first_of(const char *at, const char *end, char wanted)
{
    const char *found = memchr(at, wanted, (size_t)(end - at));
    return found ? found : end;
}

/* The quote that closes the one at `at`, or `at` if that opens nothing, as in 5" disks. */
static const char *closing_quote(gbc_span text, const char *at)
{
    if (at > text.at && !strchr(",;\t \"", at[-1]))
        return at;
    const char *closing = first_of(at + 1, text.end, '"');
    return closing < text.end ? closing : at;
}

/* The first of `wanted` outside quotes, or the end. */
static const char *find(gbc_span text, char wanted)
{
    for (const char *at = text.at; at < text.end; at++) {
        if (*at == '"')
            at = closing_quote(text, at);
        else if (wanted == ' ' ? gb_is_blank(*at) : *at == wanted)
            return at;
    }
    return text.end;
}

gbc_span gbc_next_line(gbc_span *text, char newline, size_t *breaks)
{
    gbc_span line = {text->at, first_of(text->at, text->end, newline)};
    const char *quote = first_of(line.at, line.end, '"');
    if (quote < line.end && !memchr(line.at, '#', (size_t)(quote - line.at))) {
        const char *first_end = line.end;
        line.end = find(*text, newline);
        for (const char *at = first_end; at < line.end; at++)
            *breaks += *at == newline;
    }
    text->at = line.end + (line.end < text->end);
    return line;
}

bool gbc_is_comment(gbc_span text)
{
    if (text.at == text.end || *text.at != '#')
        return false;
    const char *end = text.at + 1;
    while (end < text.end && ((*end >= 'A' && *end <= 'Z') || gb_is_digit(*end) || *end == '/'))
        end++;
    size_t length = (size_t)(end - text.at);
    return !(length > 1 && end < text.end && (*end == '!' || *end == '?')) &&
           !(length == 4 && memcmp(text.at, "#N/A", 4) == 0);
}

gbc_span gbc_without_comment(gbc_span line)
{
    if (!memchr(line.at, '#', gbc_span_length(line)))
        return line;
    const char *mark = find(line, '#');
    if (mark > line.at && line.end - mark > 1 && gb_is_blank(mark[-1]) && mark[1] == ' ')
        line.end = gbc_span_trim((gbc_span){line.at, mark}).end;
    return line;
}

char gbc_separator_of(gbc_span line)
{
    if (find(line, ';') < line.end)
        return ';';
    gbc_span content = gbc_span_trim(line);
    const char *comma = find(content, ',');
    const char *tab = find(content, '\t');
    /* Tabs that only indent the line or pad its commas part no cells. */
    if (comma < content.end && (tab == content.end || tab[-1] == ','))
        return ',';
    if (find(line, '\t') < line.end)
        return '\t';
    return find(content, ' ') < content.end ? ' ' : '\0';
}

bool gbc_ends_in_separator(gbc_span line, char separator)
{
    while (line.at < line.end && line.end[-1] != separator && gb_is_blank(line.end[-1]))
        line.end--;
    return separator != ' ' && line.at < line.end && line.end[-1] == separator;
}

bool gbc_next_cell(gbc_span *line, char separator, gbc_span *cell)
{
    const char *start = line->at;
    while (start < line->end && gb_is_blank(*start))
        start++;
    if (start == line->end)
        return false;
    if (separator == ' ')
        line->at = start;
    const char *end = find(*line, separator);
    *cell = gbc_span_trim((gbc_span){line->at, end});
    line->at = end + (end < line->end);
    if (gbc_span_length(*cell) >= 2 && *cell->at == '"' && cell->end[-1] == '"')
        *cell = gbc_span_trim((gbc_span){cell->at + 1, cell->end - 1});
    return true;
}
