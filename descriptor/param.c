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

static gb_status parse_array(gb_scope *scope, const char *at, gb_param *param, gb_error *err)
{
    if (!accept(&at, "["))
        return gb_fail(err, GB_INVALID_ARGUMENT, "an array needs a shape, such as %s[n]",
                       gb_type_name(param->type));
    GB_TRY(gb_expr_parse_list(scope, &at, param->shape, GB_MAX_RANK, &param->rank, err));
    if (!accept(&at, "]"))
        return gb_fail(err, GB_INVALID_ARGUMENT, "expected ']' after the shape");
    if (accept(&at, "=")) {
        if (param->use == GB_USE_IN && accept(&at, "buffer:") && *at) {
            param->default_buffer = at;
            return gb_check_id("buffer name", at, err);
        }
        param->uninit = accept(&at, "uninit");
        if (!param->uninit || (param->use != GB_USE_OUT && param->use != GB_USE_SCRATCH))
            return gb_fail(
                err, GB_INVALID_ARGUMENT,
                "only an out or scratch array can be 'uninit', and only an in array 'buffer:NAME'");
    }
    return gb_expr_expect_end(at, err);
}

static gb_status parse(gb_scope *scope, gb_param *param, gb_error *err)
{
    const char *at = param->declaration;
    size_t length = gb_text_name_length(at);
    param->name = gb_arena_strndup(scope->arena, at, length);
    if (!param->name)
        return gb_out_of_memory(err);
    at = gb_text_skip_blanks(at + length);
    if (!length || !accept(&at, ":"))
        return gb_fail(err, GB_INVALID_ARGUMENT, "expected 'NAME: TYPE' or 'NAME: in TYPE[SHAPE]'");
    param->use = parse_use(&at);
    GB_TRY(parse_type(&at, &param->type, err));
    return param->use == GB_USE_SCALAR ? parse_scalar(scope, at, param, err)
                                       : parse_array(scope, at, param, err);
}

gb_status gb_param_parse(gb_scope *scope, const char *declaration, gb_param *param, gb_error *err)
{
    char *copy = gb_arena_strdup(scope->arena, declaration);
    if (!copy)
        return gb_out_of_memory(err);
    *param = (gb_param){.declaration = gb_text_trim(copy), .variable = -1};
    gb_status status = parse(scope, param, err);
    if (status != GB_OK)
        gb_error_prefix(err, "arg '%.100s'", param->declaration);
    return status;
}
