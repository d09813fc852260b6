/* A file of nested JSON arrays. No tree is built, so it may be large, and errors have a place. */
#include "base/encoding.h"
#include "base/text.h"
#include "client/gbctl/array.h"
#include "client/gbctl/decimal.h"

typedef struct parser {
    const char *at, *end; /* an error is at `at` */
    gbc_array *array;
    bool ranked;             /* the depth of the numbers is known */
    bool sized[GB_MAX_RANK]; /* an array at this depth has ended */
    gb_error *err;
} parser;

/* The next character that is not blank, or '\0' at the end. */
static char peek(parser *p)
{
    while (p->at < p->end && gb_is_blank(*p->at))
        p->at++;
    return *(p->at < p->end ? p->at : "");
}

/* Strings are how "nan", "inf" and very large integers travel; Python writes a bare NaN. */
static gb_status read_number(parser *p)
{
    const char *end = p->at;
    while (end < p->end && *end && *end != ',' && *end != ']' && !gb_is_blank(*end))
        end++;
    bool quoted = end - p->at >= 2 && *p->at == '"' && end[-1] == '"';
    gb_number number;
    if (end == p->at)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "a number is missing");
    if (!gbc_decimal_parse(p->at + quoted, end - quoted, '.', &number))
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "'%.*s' is not a number",
                       (int)GB_MIN(end - p->at, 40), p->at);
    GB_TRY(gbc_array_push(p->array, number, p->err));
    p->at = end;
    return GB_OK;
}

/* The rows of a matrix may differ in length, and nothing else may. */
static gb_status end_array(parser *p, size_t depth, uint64_t length)
{
    gbc_array *array = p->array;
    p->ranked = true;
    if (array->rank == 2 && depth == 1)
        gb_vec_append(&array->row_lengths, &length, sizeof length);
    else if (p->sized[depth] && length != array->shape[depth])
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "the arrays at depth %zu differ in length",
                       depth + 1);
    p->sized[depth] = true;
    array->shape[depth] = length;
    p->at++;
    return GB_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): GB_MAX_RANK bounds it
static gb_status read_value(parser *p, size_t depth)
{
    bool is_array = peek(p) == '[';
    if (is_array && depth == GB_MAX_RANK)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "it nests more than %d deep", GB_MAX_RANK);
    if (!p->ranked)
        p->array->rank = depth + is_array;
    if (is_array != (depth < p->array->rank))
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "expected %s, as before",
                       is_array ? "a number" : "an array");
    if (!is_array) {
        p->ranked = true;
        return read_number(p);
    }
    p->at++;
    uint64_t length = 0;
    for (; peek(p) != ']'; length++) {
        if (length && peek(p) != ',')
            return gb_fail(p->err, GB_INVALID_ARGUMENT, "expected ',' or ']'");
        p->at += length > 0;
        GB_TRY(read_value(p, depth + 1));
    }
    return end_array(p, depth, length);
}

static gb_status read_text(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    const char *start = content.size ? content.data : "";
    parser p = {start, start + content.size, array, .err = err};
    gb_status status = peek(&p) == '{'
                           ? gb_fail(err, GB_INVALID_ARGUMENT, "expected an array, not an object")
                           : read_value(&p, 0);
    if (status == GB_OK && (peek(&p) || p.at < p.end))
        status = gb_fail(err, GB_INVALID_ARGUMENT, "expected the end of the file");
    if (status == GB_OK)
        return array->rank == 2 ? gbc_array_settle_rows(array, err) : GB_OK;
    size_t line = 1;
    size_t column = 1;
    for (; start < p.at; start++) {
        line += *start == '\n';
        column = *start == '\n' ? 1 : column + 1;
    }
    gb_error_prefix(err, "%s: line %zu, column %zu", name, line, column);
    return status;
}

gb_status gbc_read_json(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    gb_vec decoded = {0};
    gb_status status = gb_text_decode(name, &content, &decoded, err);
    if (status == GB_OK)
        status = read_text(name, content, array, err);
    gb_vec_free(&decoded);
    return status;
}
