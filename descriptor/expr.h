/* Integer expressions over a kernel's dimensions and scalars: + - * / %, ceil(a / b), min, max. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum {
    GB_MAX_VARIABLES = 64, /* so that a set of them is one word */
};

/* The names that a kernel's expressions use. A variable is an index into it. */
typedef struct gb_scope {
    gb_arena *arena;
    const char *names[GB_MAX_VARIABLES];
    unsigned count;
} gb_scope;

typedef struct gb_expr {
    const char *text;
    const struct gb_expr_op *ops; /* in postfix order */
    unsigned op_count;
    uint64_t uses; /* the set of its variables */
    bool linear;   /* in each variable alone, so that it can be solved for one */
} gb_expr;

/* The variable of this name, or -1. */
int gb_scope_find(const gb_scope *scope, const char *name, size_t length);

/* Parses the expression at `*text` and moves past it. New names join the scope. */
gb_status gb_expr_parse(gb_scope *scope, const char **text, gb_expr *expr, gb_error *err);

/* Parses up to `most` expressions with commas between them. */
gb_status gb_expr_parse_list(gb_scope *scope, const char **text, gb_expr *list, unsigned most,
                             unsigned *count, gb_error *err);

/* Parses a whole text such as "k <= n" into an expression whose value is 1 or 0. */
gb_status gb_expr_parse_comparison(gb_scope *scope, const char *text, gb_expr *expr, gb_error *err);

/* Fails unless only blanks are left. */
gb_status gb_expr_expect_end(const char *rest, gb_error *err);

/* Fails on overflow and on division by zero. */
gb_status gb_expr_eval(const gb_expr *expr, const int64_t *variables, int64_t *value,
                       gb_error *err);

/* Sets one variable of a linear expression so that it has `value`. False if no integer does. */
bool gb_expr_solve(const gb_expr *expr, int64_t *variables, unsigned unknown, int64_t value);

/* The variable that is the whole expression, or -1. */
int gb_expr_variable(const gb_expr *expr);
