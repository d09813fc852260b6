#include "descriptor/lexer.h"

#include <stdlib.h>

#include "base/text.h"

static const char *after_comment(const char *at)
{
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
        return at;
    const char *end = at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : at + strcspn(at, at[1] == '/' ? "\n" : "");
}

static const char *after_quoted(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += *at == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

static const char *after_raw_string(const char *quote)
{
    size_t tag = strcspn(quote + 1, "(");
    const char *at = quote + 1 + tag;
    while ((at = strchr(at, ')')) && (strncmp(at + 1, quote + 1, tag) != 0 || at[tag + 1] != '"'))
        at++;
    return at ? at + tag + 2 : quote + strlen(quote);
}

static const char *after_directive(const char *at)
{
    while (*at && *at != '\n') {
        const char *next = *at == '"' ? after_quoted(at) : after_comment(at);
        at = next > at ? next : *at == '\\' && at[1] ? at + 2 + (at[1] == '\r' && at[2]) : at + 1;
    }
    return at;
}

static const char *after_number(const char *at)
{
    while (gb_is_digit(*at) || gb_is_name_start(*at) || *at == '.' || *at == '\'')
        at++;
    return at;
}

/* "#line 7 "name"", or a compiler's "# 7 "name" 1 3", where 3 marks a system header. */
static void follow_marker(gb_lexeme *lexeme)
{
    const char *at = lexeme->at + 1 + strspn(lexeme->at + 1, " \t");
    const char *spelled = gb_text_after(at, "line ");
    at = spelled ? spelled : at;
    if (!gb_is_digit(*at))
        return;
    char *rest;
    lexeme->line = (unsigned)strtoul(at, &rest, 10) - 1;
    if (rest[0] != ' ' || rest[1] != '"')
        return;
    const char *flags = after_quoted(rest + 1);
    lexeme->file = rest + 2;
    lexeme->file_length = (int)GB_MAX(flags - rest - 3, 0);
    lexeme->is_system = flags < lexeme->at + lexeme->length &&
                        memchr(flags, '3', (size_t)(lexeme->at + lexeme->length - flags));
}

gb_lexeme gb_lex_first(const char *text)
{
    return gb_lex_next((gb_lexeme){GB_LEX_MARK, text, 0, "", 0, 1, false});
}

gb_lexeme gb_lex_next(gb_lexeme lexeme)
{
    const char *at = lexeme.at + lexeme.length;
    for (const char *next; (next = after_comment(gb_text_skip_blanks(at))) > at;)
        at = next;
    for (const char *passed = lexeme.at; passed < at; passed++)
        lexeme.line += *passed == '\n';

    size_t name = gb_text_name_length(at);
    bool is_raw = name && at[name - 1] == 'R' && at[name] == '"';
    bool is_quoted = *at == '"' || *at == '\'';
    const char *end = is_raw             ? after_raw_string(at + name)
                      : name             ? at + name
                      : is_quoted        ? after_quoted(at)
                      : gb_is_digit(*at) ? after_number(at)
                      : *at == '#'       ? after_directive(at)
                                         : at + (*at != '\0');
    lexeme.kind = !*at                                      ? GB_LEX_END
                  : is_raw || is_quoted || gb_is_digit(*at) ? GB_LEX_LITERAL
                  : name                                    ? GB_LEX_NAME
                  : *at == '#'                              ? GB_LEX_DIRECTIVE
                                                            : GB_LEX_MARK;
    lexeme.at = at;
    lexeme.length = (size_t)(end - at);
    if (lexeme.kind == GB_LEX_DIRECTIVE)
        follow_marker(&lexeme);
    return lexeme;
}

bool gb_lex_is_any(gb_lexeme lexeme, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] != '\0')) {
        bool is_prefix = length > 1 && words[length - 1] == '*';
        if ((is_prefix ? lexeme.length >= length - 1 : lexeme.length == length) &&
            memcmp(lexeme.at, words, length - is_prefix) == 0)
            return true;
    }
    return false;
}

gb_lexeme gb_lex_closing(gb_lexeme lexeme)
{
    char opening = *lexeme.at;
    char closing = (char)(opening + (opening == '(' ? 1 : 2));
    for (size_t depth = 0; lexeme.kind; lexeme = gb_lex_next(lexeme)) {
        depth += lexeme.kind == GB_LEX_MARK && *lexeme.at == opening;
        if (lexeme.kind == GB_LEX_MARK && *lexeme.at == closing && !--depth)
            break;
    }
    return lexeme;
}
