/* The NAME=VALUE operands of a run, read as the kernel's parameters ask, and cut into jobs. */
#pragma once

#include "client/gbctl/array.h"
#include "client/gbctl/cli.h"

typedef struct gbc_arguments {
    size_t count;
    gb_arg *args;
    gbc_array *arrays; /* one for each arg; empty for a scalar */
    bool ragged;       /* each row is then a job of its own */
    gb_job *jobs;
    size_t job_count;
} gbc_arguments;

/* Free them even if this fails. */
gb_status gbc_arguments_read(gbc_arguments *arguments, gb_arena *arena,
                             const gb_kernel_info *kernel, gb_names operands, gb_error *err);
void gbc_arguments_free(gbc_arguments *arguments);

/* Cuts NAME=VALUE in two. */
gb_status gbc_split_pair(gb_arena *arena, const char *pair, const char **name, const char **value,
                         gb_error *err);

const gb_parameter *gbc_find_parameter(const gb_kernel_info *kernel, const char *name);
