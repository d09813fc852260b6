#include "base/ini.h"

#include <ini.h>
#include <pthread.h>

#include "base/encoding.h"
#include "base/text.h"

enum {
    LONGEST_LINE = 16 * 1024,
    LONGEST_KEY = 64,
};

typedef struct parser {
    const char *at, *end;
    int line;
    char section[LONGEST_KEY];
    gb_ini_fn *visit;
    void *context;
    gb_status status;
    gb_error *err;
} parser;

static void copy_lowered(char *to, const char *from)
{
    gb_text_copy(to, LONGEST_KEY, from);
    gb_text_lower(to);
}

static void cut_comment(char *line)
{
    for (char *at = line; *at; at++) {
        if ((*at == '#' || *at == ';') && (at == line || gb_is_blank(at[-1]))) {
            *at = '\0';
            return;
        }
    }
}

/* inih passes over a section that has no keys and over text after a header, so look here. */
static gb_status check_line(parser *p, const char *line)
{
    size_t length = strlen(line);
    if (line[0] == '[' && line[length - 1] == ']') {
        char name[LONGEST_KEY];
        snprintf(name, sizeof name, "%.*s", (int)length - 2, line + 1);
        copy_lowered(p->section, gb_text_trim(name));
        return p->visit(p->context, p->section, NULL, NULL, p->err);
    }
    if (length && (line[0] == '[' || line[strcspn(line, "=:")] != '='))
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "expected 'KEY = VALUE' or '[SECTION]': %s",
                       line);
    return GB_OK;
}

/* Hands inih one line without its indentation and comment. */
static char *next_line(char *line, int size, void *context)
{
    parser *p = context;
    if (p->status != GB_OK || p->at == p->end)
        return NULL;
    const char *newline = memchr(p->at, '\n', (size_t)(p->end - p->at));
    size_t length = (size_t)((newline ? newline : p->end) - p->at);
    p->line++;
    if (memchr(p->at, '\0', length)) {
        p->status = gb_fail(p->err, GB_INVALID_ARGUMENT, "this is not UTF-8 text");
        return NULL;
    }
    if (length + 2 > (size_t)size) {
        p->status = gb_fail(p->err, GB_INVALID_ARGUMENT, "a line holds at most %d bytes", size - 2);
        return NULL;
    }
    memcpy(line, p->at, length);
    line[length] = '\0';
    p->at = newline ? newline + 1 : p->end;

    cut_comment(line);
    const char *trimmed = gb_text_trim(line);
    memmove(line, trimmed, strlen(trimmed) + 1);
    p->status = check_line(p, line);
    return p->status == GB_OK ? line : NULL;
}

static int on_pair(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    parser *p = context;
    char key[LONGEST_KEY];
    copy_lowered(key, name);
    if (!p->section[0])
        p->status = gb_fail(p->err, GB_INVALID_ARGUMENT, "'%s' stands before any [SECTION]", key);
    else
        p->status = p->visit(p->context, p->section, key, value, p->err);
    return p->status == GB_OK;
}

/* Debian's inih takes its line limit at run time. Upstream's fixes it when compiled. */
static void allow_long_lines(void)
{
#ifdef GB_HAVE_INI_MAX_LINE
    ini_max_line = LONGEST_LINE;
    ini_initial_alloc = LONGEST_LINE;
    ini_use_stack = false;
#endif
}

static gb_status parse(const char *name, gb_bytes text, gb_ini_fn *visit, void *context,
                       gb_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, allow_long_lines);

    parser p = {.at = text.data, .visit = visit, .context = context, .err = err};
    p.end = p.at + text.size;
    if (ini_parse_stream(next_line, &p, on_pair, &p) < 0)
        return gb_out_of_memory(err);
    if (p.status != GB_OK)
        gb_error_prefix(err, "%s:%d", name, p.line);
    return p.status;
}

gb_status gb_ini_parse(const char *name, gb_bytes text, gb_ini_fn *visit, void *context,
                       gb_error *err)
{
    gb_vec decoded = {0};
    gb_status status = gb_text_decode(name, &text, &decoded, err);
    if (status == GB_OK)
        status = parse(name, text, visit, context, err);
    gb_vec_free(&decoded);
    return status;
}
