/* The functions that make a gb_arg. What they cannot refuse is checked when the job is sent. */

#include "proto/types.h"

_Static_assert(sizeof(gb_error) == 1024, "callers allocate it");
_Static_assert(sizeof(void *) != 8 || sizeof(gb_arg) == 128, "callers allocate it");

gb_arg gb_i64(const char *name, int64_t value)
{
    return (gb_arg){name, GB_ARG_SCALAR, GB_I64, .value.integer = value, .exact_type = GB_I64};
}

gb_arg gb_u64(const char *name, uint64_t value)
{
    return (gb_arg){name, GB_ARG_SCALAR, GB_U64, .value.natural = value, .exact_type = GB_U64};
}

gb_arg gb_f64(const char *name, double value)
{
    return (gb_arg){name, GB_ARG_SCALAR, GB_F64, .value.real = value, .exact_type = GB_F64};
}

gb_arg gb_i32(const char *name, int32_t value)
{
    return (gb_arg){name, GB_ARG_SCALAR, GB_I64, .value.integer = value, .exact_type = GB_I32};
}

gb_arg gb_f32(const char *name, float value)
{
    return (gb_arg){name, GB_ARG_SCALAR, GB_F64, .value.real = (double)value, .exact_type = GB_F32};
}

gb_arg gb_scalar(const char *name, gb_type type, const void *value)
{
    gb_number number = value && gb_type_size(type) ? gb_number_load(type, value) : (gb_number){0};
    return (gb_arg){name, GB_ARG_SCALAR, number.type, .value.natural = number.natural,
                    .exact_type = type};
}

gb_arg gb_by_value(const char *name, const void *data, uint64_t size)
{
    return (gb_arg){name, GB_ARG_VALUE, GB_U8, 1, {size}, .value.data = data};
}

gb_arg gb_local(uint64_t size)
{
    return (gb_arg){NULL, GB_ARG_LOCAL, GB_U8, 1, {size}};
}

gb_arg gb_null(void)
{
    return (gb_arg){NULL, GB_ARG_IN, GB_U8, 1};
}

gb_arg gb_in(const char *name, gb_type type, const void *data, size_t rank, const uint64_t *shape)
{
    gb_arg arg = {name, GB_ARG_IN, type, rank, .value.data = data};
    if (rank)
        memcpy(arg.shape, shape, GB_MIN(rank, GB_MAX_RANK) * sizeof *shape);
    return arg;
}

gb_arg gb_inout(const char *name, gb_type type, void *data, size_t rank, const uint64_t *shape)
{
    gb_arg arg = gb_in(name, type, data, rank, shape);
    arg.kind = GB_ARG_INOUT;
    return arg;
}

gb_arg gb_out(const char *name, gb_type type, void *data, uint64_t count)
{
    return (gb_arg){name, GB_ARG_OUT, type, 1, {count}, .value.data = data};
}

gb_arg gb_in_f32(const char *name, const float *data, uint64_t count)
{
    return gb_in(name, GB_F32, data, 1, &count);
}

gb_arg gb_inout_f32(const char *name, float *data, uint64_t count)
{
    return gb_inout(name, GB_F32, data, 1, &count);
}

gb_arg gb_out_f32(const char *name, float *data, uint64_t count)
{
    return gb_out(name, GB_F32, data, count);
}

gb_arg gb_2d(gb_arg array, uint64_t rows, uint64_t columns)
{
    array.rank = 2;
    array.shape[0] = rows;
    array.shape[1] = columns;
    return array;
}

gb_arg gb_at(gb_arg array, gb_buffer *buffer, uint64_t offset)
{
    array.storage = GB_IN_BUFFER;
    array.value.buffer = buffer;
    array.offset = offset;
    return array;
}

gb_arg gb_named(const char *name, const char *buffer_name)
{
    return (gb_arg){name, GB_ARG_IN, .value.buffer_name = buffer_name,
                    .storage = GB_IN_NAMED_BUFFER};
}

gb_arg gb_kept(const char *name, const char *buffer_name)
{
    return (gb_arg){name, GB_ARG_OUT, .value.buffer_name = buffer_name, .storage = GB_KEPT};
}
