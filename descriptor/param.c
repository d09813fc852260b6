#include "descriptor/param.h"

#include "base/text.h"
#include "proto/types.h"

static const char *const USE_NAMES[] = {
    [GB_USE_SCALAR] = "scalar", [GB_USE_IN] = "in",           [GB_USE_OUT] = "out",
    [GB_USE_INOUT] = "inout",   [GB_USE_SCRATCH] = "scratch", [GB_USE_LOCAL] = "local",
};

const char *gb_use_name(gb_use use)
{
    return USE_NAMES[use];
}

static bool accept(const char **at, const char *token)
{
    const char *rest = gb_text_after(*at, token);
    if (rest)
        *at = gb_text_skip_blanks(rest);
    return rest != NULL;
}

static gb_use parse_use(const char **at)
{
    size_t length = gb_text_name_length(*at);
    for (size_t use = GB_USE_IN; use < GB_COUNT(USE_NAMES); use++)
        if (strlen(USE_NAMES[use]) == length && accept(at, USE_NAMES[use]))
            return (gb_use)use;
    return GB_USE_SCALAR;
}

static gb_status parse_type(const char **at, gb_type *type, gb_error *err)
{
    size_t length = gb_text_name_length(*at);
    *type = gb_type_named(*at, length);
    if (*type == GB_TYPE_NONE)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "'%.*s' is not a type; there are i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 "
                       "f32 f64",
                       length ? (int)length : 20, *at);
    *at = gb_text_skip_blanks(*at + length);
    return GB_OK;
}

static gb_status parse_scalar(gb_scope *scope, const char *at, gb_param *param, gb_error *err)
{
    if (*at == '[')
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "an array needs in, out, inout, scratch or local before its type");
    if (accept(&at, ":=")) {
        GB_TRY(gb_expr_parse(scope, &at, &param->formula, err));
    } else if (accept(&at, "=")) {
        gb_number number;
        param->has_default = true;
        if (!gb_number_parse(at, &number) ||
            !gb_number_store(number, param->type, &param->default_bits))
            return gb_fail(err, GB_INVALID_ARGUMENT, "the default '%s' is not a value of type %s",
                           at, gb_type_name(param->type));
        return GB_OK;
    }
    return gb_expr_expect_end(at, err);
}

static gb_status parse_default(const char *at, gb_param *param, gb_error *err)
{
    bool is_in = param->use == GB_USE_IN;
    if ((is_in || gb_param_is_output(param)) && accept(&at, "buffer:") && *at) {
        param->default_buffer = at;
        return gb_check_id("buffer name", at, err);
    }
    if (is_in && accept(&at, "copy"))
        param->copied = true;
    else if (is_in && accept(&at, "data"))
        param->default_data = true;
    else if ((param->use == GB_USE_OUT || param->use == GB_USE_SCRATCH) && accept(&at, "uninit"))
        param->uninit = true;
    else
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "only an out or scratch array can be 'uninit', only an in array 'copy', "
                       "and only one that callers see 'buffer:NAME'");
    return gb_expr_expect_end(at, err);
}

gb_status gb_array_parse(gb_scope *scope, const char *text, gb_param *array, gb_error *err)
{
    GB_TRY(parse_type(&text, &array->type, err));
    if (!accept(&text, "["))
        return gb_fail(err, GB_INVALID_ARGUMENT, "an array needs a shape, such as %s[n]",
                       gb_type_name(array->type));
    array->loose = (gb_param_is_input(array) || gb_param_is_output(array)) && accept(&text, "*");
    if (array->loose)
        array->shape[array->rank++].text = "*";
    else
        GB_TRY(gb_expr_parse_list(scope, &text, array->shape, GB_MAX_RANK, &array->rank, err));
    if (!accept(&text, "]"))
        return gb_fail(err, GB_INVALID_ARGUMENT, "expected ']' after the shape");
    return accept(&text, "=") ? parse_default(text, array, err) : gb_expr_expect_end(text, err);
}

static gb_status parse_value(gb_scope *scope, const char *at, gb_param *param, gb_error *err)
{
    param->use = GB_USE_IN;
    param->passing = GB_PASS_BYTES;
    GB_TRY(gb_array_parse(scope, at, param, err));
    int64_t count = 0;
    if (param->rank == 1 && !param->loose && !param->shape[0].uses)
        GB_TRY(gb_expr_eval(&param->shape[0], NULL, &count, err));
    if (count < 1 || (uint64_t)count > GB_LARGEST_VALUE / gb_type_size(param->type) ||
        param->default_buffer || param->copied)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "a value is a vector of a fixed size, from 1 to %d bytes", GB_LARGEST_VALUE);
    return GB_OK;
}

/* Graphs name parameters after their nodes, and structs after their fields. */
static size_t name_length(const char *text)
{
    size_t length = gb_text_name_length(text);
    while (length && (gb_is_name_start(text[length]) || gb_is_digit(text[length]) ||
                      text[length] == '-' || text[length] == '.'))
        length++;
    return length;
}

static gb_status parse(gb_scope *scope, gb_param *param, gb_error *err)
{
    const char *at = param->declaration;
    size_t length = name_length(at);
    param->name = gb_arena_strndup(scope->arena, at, length);
    if (!param->name)
        return gb_out_of_memory(err);
    at = gb_text_skip_blanks(at + length);
    if (!length || !accept(&at, ":"))
        return gb_fail(err, GB_INVALID_ARGUMENT, "expected 'NAME: TYPE' or 'NAME: in TYPE[SHAPE]'");
    if (accept(&at, "value "))
        return parse_value(scope, at, param, err);
    param->use = parse_use(&at);
    if (param->use != GB_USE_SCALAR)
        return gb_array_parse(scope, at, param, err);
    GB_TRY(parse_type(&at, &param->type, err));
    return parse_scalar(scope, at, param, err);
}

static gb_status add_one(gb_params *params, gb_scope *scope, char *declaration, gb_error *err)
{
    if (params->count == GB_MAX_PARAMS)
        return gb_fail(err, GB_INVALID_ARGUMENT, "there can be at most %d arguments",
                       GB_MAX_PARAMS);
    gb_param *items = gb_arena_grow(scope->arena, params->items, params->count, sizeof *items);
    if (!items || !declaration)
        return gb_out_of_memory(err);
    params->items = items;
    gb_param *param = &items[params->count];
    *param = (gb_param){.declaration = gb_text_trim(declaration), .variable = -1};
    GB_TRY(parse(scope, param, err));
    for (const gb_param *other = items; other < param; other++)
        if (strcmp(other->name, param->name) == 0)
            return gb_fail(err, GB_INVALID_ARGUMENT, "two arguments are called '%s'", param->name);
    params->count++;
    return GB_OK;
}

/* Up to the comma or brace that ends it. */
static size_t field_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || !strchr(",}", text[length])); length++)
        depth += (strchr("([", text[length]) != NULL) - (strchr(")]", text[length]) != NULL);
    return length;
}

static gb_status add_struct(gb_params *params, gb_scope *scope, const char *name, const char *at,
                            gb_error *err)
{
    unsigned first = params->count;
    do {
        int length = (int)field_length(at);
        GB_TRY(add_one(
            params, scope,
            gb_arena_printf(scope->arena, "%.*s.%.*s", (int)name_length(name), name, length, at),
            err));
        if (params->items[params->count - 1].use != GB_USE_SCALAR)
            return gb_fail(err, GB_INVALID_ARGUMENT, "a struct's fields are scalars");
        params->items[params->count - 1].passing = GB_PASS_FIELD;
        at += length;
    } while (accept(&at, ","));
    params->items[first].field_count = params->count - first;
    return accept(&at, "}") ? gb_expr_expect_end(at, err)
                            : gb_fail(err, GB_INVALID_ARGUMENT, "expected '}' after the fields");
}

gb_status gb_params_add(gb_params *params, gb_scope *scope, const char *declaration, gb_error *err)
{
    declaration = gb_text_skip_blanks(declaration);
    const char *at = gb_text_skip_blanks(declaration + name_length(declaration));
    gb_status status =
        accept(&at, ":") && accept(&at, "{")
            ? add_struct(params, scope, declaration, at, err)
            : add_one(params, scope, gb_arena_strdup(scope->arena, declaration), err);
    if (status != GB_OK)
        gb_error_prefix(err, "arg '%.100s'", declaration);
    return status;
}
