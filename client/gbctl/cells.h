/* Cuts a text table into lines, and a line into cells. A separator of ' ' stands for any run of
 * blanks, and '\0' for none. */
#pragma once

#include "base/text.h"

typedef struct gbc_span {
    const char *at, *end;
} gbc_span;

static inline size_t gbc_span_length(gbc_span text)
{
    return (size_t)(text.end - text.at);
}

static inline gbc_span gbc_span_trim(gbc_span text)
{
    while (text.at < text.end && gb_is_blank(*text.at))
        text.at++;
    while (text.at < text.end && gb_is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* Takes the next line off the text, and adds the newlines in its quoted cells to `*breaks`. */
gbc_span gbc_next_line(gbc_span *text, char newline, size_t *breaks);

/* Of trimmed text. A spreadsheet's errors, such as #N/A and #DIV/0!, are no comments. */
bool gbc_is_comment(gbc_span text);

/* Cuts off a '#' that stands between blanks, and what follows it. */
gbc_span gbc_without_comment(gbc_span line);

char gbc_separator_of(gbc_span line);
bool gbc_ends_in_separator(gbc_span line, char separator);

/* Takes the next cell off the line, without its blanks and quotes. A separator at the line's end
 * starts no cell. */
bool gbc_next_cell(gbc_span *line, char separator, gbc_span *cell);
