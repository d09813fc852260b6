/* One parameter of a kernel, from a declaration such as "x: in f32[rows, n]". */
#pragma once

#include "descriptor/expr.h"

enum {
    GB_MAX_PARAMS = 64,
    GB_LARGEST_VALUE = 4096, /* in bytes, of all that a launch passes by value */
};

typedef enum gb_use {
    GB_USE_SCALAR,
    GB_USE_IN,
    GB_USE_OUT,
    GB_USE_INOUT,
    GB_USE_SCRATCH,
    GB_USE_LOCAL,
} gb_use;

/* How a parameter reaches the code. */
typedef enum gb_passing {
    GB_PASS_PLAIN,  /* a scalar by value, an array by pointer */
    GB_PASS_FIELD,  /* in a struct by value, which `field_count` on its first field delimits */
    GB_PASS_BYTES,  /* an input array by value */
    GB_PASS_SYMBOL, /* an input array in CUDA's constant memory; for other code, plain */
    GB_PASS_NONE,   /* a scalar that only expressions use */
} gb_passing;

typedef struct gb_param {
    const char *name;
    const char *declaration;
    gb_use use;
    gb_type type;
    gb_passing passing;
    unsigned field_count;

    /* Scalars */
    bool has_default;
    uint64_t default_bits;
    gb_expr formula; /* after ":=", where `formula.text` is set */
    int variable;    /* the one that carries its value into expressions, or -1 */

    /* Arrays */
    unsigned rank;
    gb_expr shape[GB_MAX_RANK];
    bool loose; /* "[*]": it has any shape that the caller gives, and counts as a vector */
    bool uninit;
    bool copied;                /* an `in` array that the kernel may overwrite */
    bool default_data;          /* a graph holds data for it */
    const char *default_buffer; /* the name of one, or NULL */
    bool batched;               /* the kernel's batch dimension leads it */
} gb_param;

typedef struct gb_params {
    gb_param *items;
    unsigned count;
} gb_params;

/* Appends the parameter, or for a struct one for each field. Leaves `variable` and `batched` for
 * the descriptor, which sees every parameter. */
gb_status gb_params_add(gb_params *params, gb_scope *scope, const char *declaration, gb_error *err);

/* Parses "TYPE[DIM, ...]" and what may follow it, for an array whose `use` is set. */
gb_status gb_array_parse(gb_scope *scope, const char *text, gb_param *array, gb_error *err);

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
