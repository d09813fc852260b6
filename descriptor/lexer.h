/* The tokens of C, C++, OpenCL C or CUDA C, before or after the preprocessor. */
#pragma once

#include "base/base.h"

typedef enum gb_lexeme_kind {
    GB_LEX_END,
    GB_LEX_NAME,
    GB_LEX_LITERAL,
    GB_LEX_MARK,      /* one character of punctuation */
    GB_LEX_DIRECTIVE, /* a whole line, with those that continue it */
} gb_lexeme_kind;

typedef struct gb_lexeme {
    gb_lexeme_kind kind;
    const char *at;
    size_t length;

    /* Where it is, by the latest line marker. */
    const char *file;
    int file_length;
    unsigned line;
    bool is_system; /* in a header of the compiler's */
} gb_lexeme;

/* The start of a text that ends in a NUL. */
gb_lexeme gb_lex_first(const char *text);
gb_lexeme gb_lex_next(gb_lexeme previous);

static inline bool gb_lex_is(gb_lexeme lexeme, const char *text)
{
    return strncmp(lexeme.at, text, lexeme.length) == 0 && !text[lexeme.length];
}

/* Whether it is one of the space-separated words. A word that ends in '*' is a prefix. */
bool gb_lex_is_any(gb_lexeme lexeme, const char *words);

/* From an opening bracket of any kind to the one that closes it, or to the end. */
gb_lexeme gb_lex_closing(gb_lexeme opening);
