#include "base/text.h"

const char *gb_text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool gb_text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *gb_text_skip_blanks(const char *text)
{
    while (gb_is_blank(*text))
        text++;
    return text;
}

char *gb_text_trim(char *text)
{
    while (gb_is_blank(*text))
        text++;
    size_t length = strlen(text);
    while (length && gb_is_blank(text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

char *gb_text_lower(char *text)
{
    for (char *at = text; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    return text;
}

size_t gb_text_name_length(const char *text)
{
    size_t length = 0;
    while (gb_is_name_start(text[length]) || (length && gb_is_digit(text[length])))
        length++;
    return length;
}

bool gb_text_has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at += length)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

void gb_text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}

/* The length of the valid sequence at `at`, or 0. */
static size_t utf8_length(const unsigned char *at)
{
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return 1;
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t point = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < SMALLEST[length] || point > 0x10ffff || surrogate ? 0 : length;
}

void gb_text_make_utf8(char *text)
{
    while (*text) {
        size_t length = utf8_length((const unsigned char *)text);
        if (!length)
            *text = '?';
        text += GB_MAX(length, 1);
    }
}

enum {
    LONGEST_COMPARED = 64
};

static bool same_letter(char a, char b)
{
    return a == b || (gb_is_name_start(a) && (a ^ b) == ('a' ^ 'A'));
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            size_t replaced = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = GB_MIN(replaced, GB_MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = GB_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void gb_suggestion_offer(gb_suggestion *suggestion, const char *known)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t known_length = strlen(known);
    if (typed_length > LONGEST_COMPARED || known_length > LONGEST_COMPARED)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, known, known_length);
    bool close = distance <= GB_MAX(typed_length, known_length) / 3;
    if (close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}

bool gb_suggestion_append(const gb_suggestion *suggestion, gb_error *err)
{
    if (suggestion->best)
        gb_error_append(err, "; did you mean '%s'?", suggestion->best);
    return suggestion->best != NULL;
}

gb_status gb_check_id(const char *what, const char *id, gb_error *err)
{
    size_t length = 0;
    while (gb_is_name_start(id[length]) || gb_is_digit(id[length]) ||
           (length && (id[length] == '-' || id[length] == '.')))
        length++;
    if (!length || id[length] || length > GB_LONGEST_ID)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "'%.80s' is not a valid %s: use up to %d letters, digits and '-_.', and "
                       "start with a letter or digit",
                       id, what, GB_LONGEST_ID);
    return GB_OK;
}
