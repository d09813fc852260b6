#include "descriptor/include.h"

#include "base/text.h"

enum {
    DEEPEST = 32,
    LARGEST_EXPANSION = 64 * 1024 * 1024,
};

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

/* What follows "# WORD" and its blanks, or NULL if the line is not that directive. */
static const char *after_directive(const char *at, const char *end, const char *word)
{
    size_t length = strlen(word);
    at = skip_spaces(at, end);
    if (at == end || *at != '#')
        return NULL;
    at = skip_spaces(at + 1, end);
    if ((size_t)(end - at) < length || memcmp(at, word, length) != 0)
        return NULL;
    return skip_spaces(at + length, end);
}

/* Whether a block comment is open at the end of a line, given whether one was at its start. */
static bool ends_in_comment(const char *at, const char *end, bool open)
{
    for (bool quoted = false; at + 1 < end; at++) {
        if (!open && (*at == '"' || (quoted && *at == '\\'))) {
            quoted ^= *at == '"';
            at += *at == '\\';
        } else if (!open && !quoted && at[0] == '/' && at[1] == '/') {
            break;
        } else if (!quoted && at[0] == (open ? '*' : '/') && at[1] == (open ? '/' : '*')) {
            open = !open;
            at++;
        }
    }
    return open;
}

/* Resolves "." and "..", so that one header has one name however it is reached. */
static void normalize(char *path)
{
    char *root = path + (*path == '/');
    char *out = root;
    for (const char *part = root; *part;) {
        size_t length = strcspn(part, "/");
        size_t step = length + (part[length] == '/');
        bool up = length == 2 && gb_text_after(part, "..");
        if (up && out > root) {
            for (out--; out > root && out[-1] != '/';)
                out--;
        } else if (length > 1 || (length == 1 && *part != '.')) {
            out = (char *)memmove(out, part, step) + step;
            root = up ? out : root;
        }
        part += step;
    }
    *out = '\0';
}

static bool parse_line(const char *file_name, gb_include *include)
{
    const char *end = include->line_end;
    const char *open = after_directive(include->line, end, "include");
    if (!open || open == end || *open != '"')
        return false;
    const char *name = open + 1;
    const char *close = memchr(name, '"', (size_t)(end - name));
    if (!close || close == name)
        return false;
    int folder = *name == '/' ? 0 : (int)(gb_path_name(file_name) - file_name);
    int length = snprintf(include->path, sizeof include->path, "%.*s%.*s", folder, file_name,
                          (int)(close - name), name);
    normalize(include->path);
    return (size_t)length < sizeof include->path;
}

bool gb_include_next(gb_source_file file, gb_include *include)
{
    gb_bytes text = gb_bytes_without_byte_order_mark(file.content);
    if (!text.size)
        return false;
    const char *end = (const char *)text.data + text.size;
    bool in_comment = include->line && ends_in_comment(include->line, include->line_end, false);
    while (include->line_end != end) {
        include->line = include->line ? include->line_end + 1 : text.data;
        const char *newline = memchr(include->line, '\n', (size_t)(end - include->line));
        include->line_end = newline ? newline : end;
        include->line_number++;
        if (!in_comment && parse_line(file.name, include))
            return true;
        in_comment = ends_in_comment(include->line, include->line_end, in_comment);
    }
    return false;
}

typedef struct expansion {
    const gb_implementation *impl;
    gb_vec *text;
    const gb_source_file *open[DEEPEST];
    unsigned depth;
} expansion;

static void put(gb_vec *text, const char *piece)
{
    gb_vec_append(text, piece, strlen(piece));
}

static void put_line_mark(gb_vec *text, unsigned line, const char *name)
{
    char mark[32];
    snprintf(mark, sizeof mark, "#line %u \"", line);
    put(text, mark);
    for (; *name; name++)
        gb_vec_append(text, strchr("\"\\\n", *name) ? "_" : name, 1);
    put(text, "\"\n");
}

/* Copies text, but for "#pragma once", which means nothing once a header is in place. */
static bool put_lines(gb_vec *text, const char *at, const char *end)
{
    bool once = false;
    while (at < end) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        const char *next = newline ? newline + 1 : end;
        const char *pragma = after_directive(at, next, "pragma");
        bool is_once = pragma && next - pragma >= 4 && memcmp(pragma, "once", 4) == 0;
        gb_vec_append(text, is_once ? "\n" : at, is_once ? 1 : (size_t)(next - at));
        once |= is_once;
        at = next;
    }
    return once;
}

static const gb_source_file *find_header(const gb_implementation *impl, const char *path)
{
    for (size_t i = 0; i < impl->include_count; i++)
        if (strcmp(impl->includes[i].name, path) == 0)
            return &impl->includes[i];
    return NULL;
}

static bool is_open(const expansion *e, const gb_source_file *file)
{
    for (unsigned i = 0; i < e->depth; i++)
        if (e->open[i] == file)
            return true;
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it
static bool expand(expansion *e, const gb_source_file *file)
{
    if (e->depth == DEEPEST || e->text->size > LARGEST_EXPANSION || e->text->failed)
        return false;
    gb_bytes content = gb_bytes_without_byte_order_mark(file->content);
    if (!content.size)
        return true;
    const char *at = content.data;
    const char *end = at + content.size;
    bool once = e->depth && put_lines(&(gb_vec){.failed = true}, at, end);
    if (once) {
        char guard[80];
        ptrdiff_t id = file - e->impl->includes;
        snprintf(guard, sizeof guard, "#ifndef GB_ONCE_%td\n#define GB_ONCE_%td\n", id, id);
        put(e->text, guard);
    }
    e->open[e->depth++] = file;
    put_line_mark(e->text, 1, file->name);
    for (gb_include include = {0}; gb_include_next(*file, &include);) {
        const gb_source_file *header = find_header(e->impl, include.path);
        if (!header)
            continue;
        put_lines(e->text, at, include.line);
        if (!is_open(e, header) && !expand(e, header))
            return false;
        put_line_mark(e->text, include.line_number, file->name);
        /* Whatever follows the header's name, such as the start of a comment, stays. */
        at = rawmemchr((const char *)rawmemchr(include.line, '"') + 1, '"');
        at++;
    }
    put_lines(e->text, at, end);
    put(e->text, once ? "\n#endif\n" : "\n");
    e->depth--;
    return true;
}

gb_status gb_include_expand(const gb_implementation *impl, gb_vec *text, gb_error *err)
{
    expansion e = {.impl = impl, .text = text};
    bool expanded = expand(&e, &impl->source);
    gb_vec_append(text, "", 1);
    if (text->failed)
        return gb_out_of_memory(err);
    if (!expanded)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "the headers of %s nest over %d deep or exceed 64 MiB", impl->source.name,
                       DEEPEST);
    return GB_OK;
}
