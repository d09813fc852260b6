/* Small jobs on strings. None depends on the locale. */
#pragma once

#include "base/error.h"

static inline bool gb_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool gb_is_name_start(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static inline bool gb_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline bool gb_text_is_set(const char *text)
{
    return text && *text;
}

/* What follows the prefix, or NULL if the text does not start with it. */
const char *gb_text_after(const char *text, const char *prefix);
bool gb_text_ends_with(const char *text, const char *suffix);
const char *gb_text_skip_blanks(const char *text);

/* Cuts blanks off both ends, in place. */
char *gb_text_trim(char *text);

/* Turns ASCII letters to lower case, in place. */
char *gb_text_lower(char *text);

/* The length of the C identifier at the start of the text; 0 if there is none. */
size_t gb_text_name_length(const char *text);

/* Whether `word` is one of the space-separated `words`. */
bool gb_text_has_word(const char *words, const char *word);

/* Copies as much as fits, and terminates it. */
void gb_text_copy(char *to, size_t size, const char *from);

/* Replaces each byte that is not part of valid UTF-8 with '?'. */
void gb_text_make_utf8(char *text);

enum {
    GB_LONGEST_ID = 63
};

/* Accepts letters, digits and "-_.", so that an id can be a file's name. */
gb_status gb_check_id(const char *what, const char *id, gb_error *err);

/* Finds the known name that a mistyped one most likely means: offer each, then append. */
typedef struct gb_suggestion {
    const char *typed;
    const char *best;
    size_t distance;
} gb_suggestion;

void gb_suggestion_offer(gb_suggestion *suggestion, const char *known);

/* Adds "; did you mean 'NAME'?" to the error if one was close, and says whether it did. */
bool gb_suggestion_append(const gb_suggestion *suggestion, gb_error *err);
