/* One parameter of a kernel, from a declaration such as "x: in f32[rows, n]". */
#pragma once

#include "descriptor/expr.h"

enum {
    GB_MAX_PARAMS = 64
};

typedef enum gb_use {
    GB_USE_SCALAR,
    GB_USE_IN,
    GB_USE_OUT,
    GB_USE_INOUT,
    GB_USE_SCRATCH,
    GB_USE_LOCAL,
} gb_use;

typedef struct gb_param {
    const char *name;
    const char *declaration;
    gb_use use;
    gb_type type;

    /* Scalars */
    bool has_default;
    uint64_t default_bits;
    gb_expr formula; /* after ":=", where `formula.text` is set */
    int variable;    /* the one that carries its value into expressions, or -1 */

    /* Arrays */
    unsigned rank;
    gb_expr shape[GB_MAX_RANK];
    bool uninit;
    const char *default_buffer; /* the name of one, for an `in` array; or NULL */
    bool batched;               /* the kernel's batch dimension leads it */
} gb_param;

/* Leaves `variable` and `batched` for the descriptor, which sees every parameter. */
gb_status gb_param_parse(gb_scope *scope, const char *declaration, gb_param *param, gb_error *err);

const char *gb_use_name(gb_use use);

static inline bool gb_param_is_input(const gb_param *param)
{
    return param->use == GB_USE_IN || param->use == GB_USE_INOUT;
}

static inline bool gb_param_is_output(const gb_param *param)
{
    return param->use == GB_USE_OUT || param->use == GB_USE_INOUT;
}

static inline bool gb_param_is_written(const gb_param *param)
{
    return gb_param_is_output(param) || param->use == GB_USE_SCRATCH;
}

/* Whether it is an array that lies in a buffer. */
static inline bool gb_param_has_memory(const gb_param *param)
{
    return param->use != GB_USE_SCALAR && param->use != GB_USE_LOCAL;
}
