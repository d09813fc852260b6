#include "descriptor/expr.h"

#include "base/text.h"

enum {
    MOST_OPS = 128,
    DEEPEST = 24,
};

typedef enum op_kind {
    CONSTANT,
    VARIABLE,
    ADD,
    SUBTRACT,
    MULTIPLY,
    /* From here on, not linear. */
    DIVIDE,
    DIVIDE_UP,
    REMAINDER,
    MINIMUM,
    MAXIMUM,
    LESS,
    LESS_OR_EQUAL,
    EQUAL,
    NOT_EQUAL,
    GREATER_OR_EQUAL,
    GREATER,
} op_kind;

struct gb_expr_op {
    op_kind kind;
    int64_t operand;
};

typedef struct parser {
    gb_scope *scope;
    const char *start, *at;
    struct gb_expr_op ops[MOST_OPS];
    unsigned count, depth;
    gb_error *err;
} parser;

int gb_scope_find(const gb_scope *scope, const char *name, size_t length)
{
    for (unsigned i = 0; i < scope->count; i++)
        if (strncmp(scope->names[i], name, length) == 0 && scope->names[i][length] == '\0')
            return (int)i;
    return -1;
}

static gb_status expected(const parser *p, const char *what)
{
    const char *rest = gb_text_skip_blanks(p->at);
    if (!*rest)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "expected %s at the end", what);
    return gb_fail(p->err, GB_INVALID_ARGUMENT, "expected %s before '%.40s'", what, rest);
}

static bool accept(parser *p, const char *token)
{
    const char *rest = gb_text_after(gb_text_skip_blanks(p->at), token);
    if (rest)
        p->at = rest;
    return rest != NULL;
}

static gb_status emit(parser *p, op_kind kind, int64_t operand)
{
    if (p->count == MOST_OPS)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "an expression has at most %d terms", MOST_OPS);
    p->ops[p->count++] = (struct gb_expr_op){kind, operand};
    return GB_OK;
}

static gb_status parse_constant(parser *p)
{
    int64_t value = 0;
    for (; gb_is_digit(*p->at); p->at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *p->at - '0', &value))
            return gb_fail(p->err, GB_INVALID_ARGUMENT, "a number does not fit in 64 bits");
    return emit(p, CONSTANT, value);
}

static gb_status parse_variable(parser *p, const char *name, size_t length)
{
    gb_scope *scope = p->scope;
    int index = gb_scope_find(scope, name, length);
    if (index < 0) {
        if (scope->count == GB_MAX_VARIABLES)
            return gb_fail(p->err, GB_INVALID_ARGUMENT, "expressions use at most %d names in all",
                           GB_MAX_VARIABLES);
        scope->names[scope->count] = gb_arena_strndup(scope->arena, name, length);
        if (!scope->names[scope->count])
            return gb_out_of_memory(p->err);
        index = (int)scope->count++;
    }
    return emit(p, VARIABLE, index);
}

// NOLINTBEGIN(misc-no-recursion): DEEPEST bounds the descent
static gb_status parse_sum(parser *p);

static gb_status parse_call(parser *p, const char *name, size_t length)
{
    bool is_min = length == 3 && gb_text_after(name, "min");
    bool is_max = length == 3 && gb_text_after(name, "max");
    bool is_ceil = length == 4 && gb_text_after(name, "ceil");
    if (!is_min && !is_max && !is_ceil)
        return gb_fail(p->err, GB_INVALID_ARGUMENT,
                       "no function '%.*s'; there are ceil, min and max", (int)length, name);
    GB_TRY(parse_sum(p));
    if (is_ceil) {
        if (p->ops[p->count - 1].kind != DIVIDE)
            return gb_fail(p->err, GB_INVALID_ARGUMENT, "ceil takes a division: ceil(a / b)");
        p->ops[p->count - 1].kind = DIVIDE_UP;
    } else {
        if (!accept(p, ","))
            return expected(p, "','");
        do {
            GB_TRY(parse_sum(p));
            GB_TRY(emit(p, is_min ? MINIMUM : MAXIMUM, 0));
        } while (accept(p, ","));
    }
    return accept(p, ")") ? GB_OK : expected(p, "')'");
}

static gb_status parse_atom(parser *p)
{
    if (accept(p, "(")) {
        GB_TRY(parse_sum(p));
        return accept(p, ")") ? GB_OK : expected(p, "')'");
    }
    const char *name = p->at = gb_text_skip_blanks(p->at);
    if (gb_is_digit(*name))
        return parse_constant(p);
    size_t length = gb_text_name_length(name);
    if (length && name[length] == '.' && gb_is_name_start(name[length + 1])) /* a struct's field */
        length += 1 + gb_text_name_length(name + length + 1);
    if (!length)
        return expected(p, "a number or a name");
    p->at += length;
    return accept(p, "(") ? parse_call(p, name, length) : parse_variable(p, name, length);
}

static gb_status parse_signed(parser *p)
{
    if (!accept(p, "-"))
        return parse_atom(p);
    GB_TRY(emit(p, CONSTANT, 0));
    GB_TRY(parse_atom(p));
    return emit(p, SUBTRACT, 0);
}

static gb_status parse_product(parser *p)
{
    GB_TRY(parse_signed(p));
    while (accept(p, "*") || accept(p, "/") || accept(p, "%")) {
        op_kind kind = p->at[-1] == '*' ? MULTIPLY : p->at[-1] == '/' ? DIVIDE : REMAINDER;
        GB_TRY(parse_signed(p));
        GB_TRY(emit(p, kind, 0));
    }
    return GB_OK;
}

static gb_status parse_sum(parser *p)
{
    if (++p->depth > DEEPEST)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "an expression nests at most %d deep", DEEPEST);
    GB_TRY(parse_product(p));
    while (accept(p, "+") || accept(p, "-")) {
        op_kind kind = p->at[-1] == '+' ? ADD : SUBTRACT;
        GB_TRY(parse_product(p));
        GB_TRY(emit(p, kind, 0));
    }
    p->depth--;
    return GB_OK;
}
// NOLINTEND(misc-no-recursion)

static gb_status finish(const parser *p, gb_expr *expr)
{
    gb_arena *arena = p->scope->arena;
    *expr = (gb_expr){
        .text = gb_arena_strndup(arena, p->start, (size_t)(p->at - p->start)),
        .ops = gb_arena_copy(arena, p->ops, p->count * sizeof *p->ops),
        .op_count = p->count,
        .linear = true,
    };
    for (unsigned i = 0; i < p->count; i++) {
        uint64_t variable = p->ops[i].kind == VARIABLE ? gb_bit((unsigned)p->ops[i].operand) : 0;
        if (p->ops[i].kind >= DIVIDE || (expr->uses & variable))
            expr->linear = false;
        expr->uses |= variable;
    }
    return expr->text && expr->ops ? GB_OK : gb_out_of_memory(p->err);
}

gb_status gb_expr_parse(gb_scope *scope, const char **text, gb_expr *expr, gb_error *err)
{
    const char *start = gb_text_skip_blanks(*text);
    parser p = {.scope = scope, .start = start, .at = start, .err = err};
    GB_TRY(parse_sum(&p));
    *text = gb_text_skip_blanks(p.at);
    return finish(&p, expr);
}

gb_status gb_expr_parse_list(gb_scope *scope, const char **text, gb_expr *list, unsigned most,
                             unsigned *count, gb_error *err)
{
    for (*count = 0; *count < most; (*text)++) {
        GB_TRY(gb_expr_parse(scope, text, &list[(*count)++], err));
        if (**text != ',')
            return GB_OK;
    }
    return gb_fail(err, GB_INVALID_ARGUMENT, "there can be at most %u dimensions", most);
}

gb_status gb_expr_expect_end(const char *rest, gb_error *err)
{
    rest = gb_text_skip_blanks(rest);
    return *rest ? gb_fail(err, GB_INVALID_ARGUMENT, "unexpected '%.40s'", rest) : GB_OK;
}

gb_status gb_expr_parse_comparison(gb_scope *scope, const char *text, gb_expr *expr, gb_error *err)
{
    static const struct {
        const char *token;
        op_kind kind;
    } COMPARISONS[] = {{"<=", LESS_OR_EQUAL}, {">=", GREATER_OR_EQUAL},
                       {"==", EQUAL},         {"!=", NOT_EQUAL},
                       {"<", LESS},           {">", GREATER}};
    text = gb_text_skip_blanks(text);
    parser p = {.scope = scope, .start = text, .at = text, .err = err};
    GB_TRY(parse_sum(&p));
    for (size_t i = 0; i < GB_COUNT(COMPARISONS); i++) {
        if (accept(&p, COMPARISONS[i].token)) {
            GB_TRY(parse_sum(&p));
            GB_TRY(emit(&p, COMPARISONS[i].kind, 0));
            GB_TRY(gb_expr_expect_end(p.at, err));
            return finish(&p, expr);
        }
    }
    return expected(&p, "one of < <= == != >= >");
}

static bool divide(op_kind kind, int64_t a, int64_t b, int64_t *result)
{
    if (b == 0 || (a == INT64_MIN && b == -1))
        return false;
    int64_t rest = a % b;
    bool negative = rest != 0 && (rest < 0) != (b < 0);
    *result = kind == REMAINDER ? rest + (negative ? b : 0)
              : kind == DIVIDE  ? a / b - negative
                                : a / b + (rest != 0 && !negative);
    return true;
}

static bool compare(op_kind kind, int64_t a, int64_t b)
{
    if (a == b)
        return kind == LESS_OR_EQUAL || kind == EQUAL || kind == GREATER_OR_EQUAL;
    return kind == NOT_EQUAL || (a < b ? kind < EQUAL : kind > NOT_EQUAL);
}

static bool apply(op_kind kind, int64_t a, int64_t b, int64_t *result)
{
    switch (kind) {
    case ADD:
        return !__builtin_add_overflow(a, b, result);
    case SUBTRACT:
        return !__builtin_sub_overflow(a, b, result);
    case MULTIPLY:
        return !__builtin_mul_overflow(a, b, result);
    case DIVIDE:
    case DIVIDE_UP:
    case REMAINDER:
        return divide(kind, a, b, result);
    default:
        *result = kind == MINIMUM   ? GB_MIN(a, b)
                  : kind == MAXIMUM ? GB_MAX(a, b)
                                    : compare(kind, a, b);
        return true;
    }
}

static int64_t value_of(const struct gb_expr_op *op, const int64_t *variables)
{
    return op->kind == CONSTANT ? op->operand : variables[op->operand];
}

gb_status gb_expr_eval(const gb_expr *expr, const int64_t *variables, int64_t *value, gb_error *err)
{
    if (expr->op_count == 1) { /* as most dimensions are */
        *value = value_of(expr->ops, variables);
        return GB_OK;
    }
    int64_t below[MOST_OPS];
    int64_t top = 0;
    unsigned depth = 0;
    for (const struct gb_expr_op *op = expr->ops; op < expr->ops + expr->op_count; op++) {
        if (op->kind <= VARIABLE) {
            below[depth++] = top;
            top = value_of(op, variables);
            continue;
        }
        bool by_zero = op->kind >= DIVIDE && top == 0;
        if (!depth || !apply(op->kind, below[--depth], top, &top))
            return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' %s", expr->text,
                           by_zero ? "divides by zero" : "overflows 64 bits");
    }
    *value = top;
    return GB_OK;
}

int gb_expr_variable(const gb_expr *expr)
{
    return expr->op_count == 1 && expr->ops->kind == VARIABLE ? (int)expr->ops->operand : -1;
}

bool gb_expr_solve(const gb_expr *expr, int64_t *variables, unsigned unknown, int64_t value)
{
    if (expr->op_count == 1) {
        variables[unknown] = value;
        return true;
    }
    int64_t at[2];
    for (int i = 0; i < 2; i++) {
        variables[unknown] = i;
        if (gb_expr_eval(expr, variables, &at[i], NULL) != GB_OK)
            return false;
    }
    int64_t slope;
    int64_t rise;
    int64_t rest;
    if (!apply(SUBTRACT, at[1], at[0], &slope) || !apply(SUBTRACT, value, at[0], &rise))
        return false;
    variables[unknown] = 0;
    return rise == 0 || (divide(REMAINDER, rise, slope, &rest) && rest == 0 &&
                         divide(DIVIDE, rise, slope, &variables[unknown]));
}
