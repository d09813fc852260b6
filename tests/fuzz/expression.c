/* A dimension's expression, with values at the edges of 64 bits. A solution must hold. */
#include <stdlib.h>

#include "descriptor/expr.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int64_t EDGES[] = {3, -1, INT64_MIN, INT64_MAX, 0, 1};
    gb_arena arena = {0};
    gb_scope scope = {.arena = &arena};
    const char *text = gb_arena_strndup(&arena, (const char *)data, size);
    gb_expr expr;
    gb_error err;
    int64_t variables[GB_MAX_VARIABLES];
    int64_t value;
    for (size_t i = 0; i < GB_MAX_VARIABLES; i++)
        variables[i] = EDGES[(i + size) % GB_COUNT(EDGES)];
    if (gb_expr_parse_comparison(&scope, text, &expr, &err) == GB_OK ||
        gb_expr_parse(&scope, &text, &expr, &err) == GB_OK) {
        gb_expr_eval(&expr, variables, &value, &err);
        if (expr.linear && expr.uses &&
            gb_expr_solve(&expr, variables, (unsigned)__builtin_ctzll(expr.uses), 12) &&
            gb_expr_eval(&expr, variables, &value, &err) == GB_OK && value != 12)
            abort();
    }
    gb_arena_free(&arena);
    return 0;
}
