#include "client/gbctl/arguments.h"

#include <inttypes.h>

#include "base/text.h"
#include "client/gbctl/input.h"

gb_status gbc_split_pair(gb_arena *arena, const char *pair, const char **name, const char **value,
                         gb_error *err)
{
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair)
        return gb_fail(err, GB_INVALID_ARGUMENT, "expected NAME=VALUE, not '%.80s'", pair);
    *name = gb_arena_strndup(arena, pair, (size_t)(equals - pair));
    *value = equals + 1;
    return *name ? GB_OK : gb_out_of_memory(err);
}

const gb_parameter *gbc_find_parameter(const gb_kernel_info *kernel, const char *name)
{
    for (size_t i = 0; i < kernel->parameter_count; i++)
        if (strcmp(kernel->parameters[i]->name, name) == 0)
            return kernel->parameters[i];
    return NULL;
}

static gb_status read_value(const gb_parameter *parameter, const char *name, const char *value,
                            gb_arg *arg, gbc_array *array, gb_error *err)
{
    if (parameter && (strcmp(parameter->use, "in") == 0 || strcmp(parameter->use, "inout") == 0)) {
        const char *buffer = gb_text_after(value, "buffer:");
        *arg = gb_named(name, buffer);
        if (buffer)
            return GB_OK;
        GB_TRY(gbc_input_read(value, parameter, array, err));
        *arg = gb_in(name, array->type, array->data, array->rank, array->shape);
        return GB_OK;
    }
    if (parameter && strcmp(parameter->use, "out") == 0 && gb_text_after(value, "buffer:")) {
        *arg = gb_named(name, gb_text_after(value, "buffer:"));
        return GB_OK;
    }
    /* A name that takes no value goes as a number too, and the daemon says what is wrong. */
    gb_number number = {.type = GB_I64};
    bool is_scalar = parameter ? parameter->rank == 0 : strchr(name, '.') != NULL;
    if (is_scalar && !gb_number_parse(value, &number))
        return gb_fail(err, GB_INVALID_ARGUMENT, "it takes one number, not '%.60s'", value);
    *arg = (gb_arg){name, GB_ARG_SCALAR, number.type, .value.natural = number.natural};
    return GB_OK;
}

static gb_status count_jobs(gbc_arguments *a, gb_error *err)
{
    const char *first = NULL;
    a->job_count = 1;
    for (size_t i = 0; i < a->count; i++) {
        if (!gbc_array_is_ragged(&a->arrays[i]))
            continue;
        uint64_t rows = a->arrays[i].shape[0];
        if (first && rows != a->job_count)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s has %zu rows, but %s has %" PRIu64, first,
                           a->job_count, a->args[i].name, rows);
        first = a->args[i].name;
        a->job_count = rows;
        a->ragged = true;
    }
    return GB_OK;
}

static gb_status make_jobs(gbc_arguments *a, gb_arena *arena, const char *kernel, gb_error *err)
{
    GB_TRY(count_jobs(a, err));
    a->jobs = gb_arena_zeroed(arena, a->job_count, sizeof *a->jobs);
    gb_arg *args = gb_arena_zeroed(arena, a->job_count, a->count * sizeof *args);
    if (!a->jobs || !args)
        return gb_out_of_memory(err);
    for (size_t job = 0; job < a->job_count; job++)
        a->jobs[job] = (gb_job){kernel, args + job * a->count, a->count};
    for (size_t i = 0; i < a->count; i++) {
        const gbc_array *array = &a->arrays[i];
        const uint64_t *lengths = array->row_lengths.data;
        size_t offset = 0;
        for (size_t job = 0; job < a->job_count; job++) {
            gb_arg *arg = &args[job * a->count + i];
            *arg = a->args[i];
            if (gbc_array_is_ragged(array)) {
                *arg = gb_in(arg->name, arg->type, (const char *)array->data + offset, 1,
                             &lengths[job]);
                offset += lengths[job] * gb_type_size(array->type);
            }
        }
    }
    return GB_OK;
}

gb_status gbc_arguments_read(gbc_arguments *a, gb_arena *arena, const gb_kernel_info *kernel,
                             gb_names operands, gb_error *err)
{
    *a = (gbc_arguments){.args = gb_arena_zeroed(arena, operands.count, sizeof *a->args),
                         .arrays = gb_arena_zeroed(arena, operands.count, sizeof *a->arrays)};
    if (!a->args || !a->arrays)
        return gb_out_of_memory(err);
    while (a->count < operands.count) {
        size_t i = a->count++;
        const char *name;
        const char *value;
        GB_TRY(gbc_split_pair(arena, operands.items[i], &name, &value, err));
        gb_status status = read_value(gbc_find_parameter(kernel, name), name, value, &a->args[i],
                                      &a->arrays[i], err);
        if (status != GB_OK) {
            gb_error_prefix(err, "%s", name);
            return status;
        }
    }
    return make_jobs(a, arena, kernel->id, err);
}

void gbc_arguments_free(gbc_arguments *a)
{
    for (size_t i = 0; i < a->count; i++)
        gbc_array_free(&a->arrays[i]);
}
