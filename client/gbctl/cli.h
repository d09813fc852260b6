/* What gbctl's commands share: the parsed command line, the connection, and how to fail. */
#pragma once

#include "descriptor/criteria.h"

typedef enum gbc_exit {
    GBC_DONE,
    GBC_REFUSED,   /* the daemon refused, or the job failed */
    GBC_BAD_USAGE, /* or an unreadable input */
    GBC_NO_DAEMON,
} gbc_exit;

typedef struct gbc_counts {
    int32_t items[32];
    size_t count;
} gbc_counts;

typedef struct gbc_cli {
    gb_arena arena;
    gb_names operands; /* after the command's own words */

    const char *url;
    const char *token_file, *ca_file, *cert_file, *server_name;
    bool no_verify;
    uint64_t timeout;
    bool json, no_lane, verbose, help;

    gb_names outputs; /* each NAME=FILE */
    gb_placement *placement;
    int32_t priority;
    bool dry_run;
    int32_t batch_size; /* 0 where not given, as with all of these */
    gbc_counts concurrency;
    uint64_t duration, interval;
    int32_t frames;

    const char *trace;
    gb_graph *graph; /* that a run is of, in place of the kernel that its first operand names */

    const char *entry, *threads, *group, *offset, *shared, *options;
    const char *tolerance;

    const char *type;
    bool publish;

    gb_client *client;
} gbc_cli;

typedef gbc_exit gbc_command(gbc_cli *cli);

gbc_command gbc_status, gbc_devices, gbc_top, gbc_run, gbc_launch, gbc_bench;
gbc_command gbc_graph_check, gbc_graph_dot, gbc_graph_add, gbc_graph_run;
gbc_command gbc_kernel_list, gbc_kernel_show, gbc_kernel_add, gbc_kernel_warm, gbc_kernel_remove;
gbc_command gbc_kernel_init, gbc_kernel_verify;
gbc_command gbc_buffer_put, gbc_buffer_get, gbc_buffer_list, gbc_buffer_remove;

/* Each of these reports its own failure. */
gbc_exit gbc_connect(gbc_cli *cli);
gbc_exit gbc_call(gbc_cli *cli, Pb__Request *request, Pb__Reply **reply);
gbc_exit gbc_add(gbc_cli *cli, Pb__Kernel *kernel);

gb_run_options gbc_run_options(const gbc_cli *cli);

/* Prints the error, as JSON if that was asked for, and returns `exit`. `log` may be NULL. */
gbc_exit gbc_fail(const gbc_cli *cli, gbc_exit exit, const gb_error *err, const char *log);

/* A line on standard error. */
void gbc_remark(const char *format, ...) GB_PRINTF(1);

/* Returns from the calling command unless the step is done. */
#define GBC_TRY(step)                                                                              \
    do {                                                                                           \
        gbc_exit stepped = (step);                                                                 \
        if (stepped != GBC_DONE)                                                                   \
            return stepped;                                                                        \
    } while (0)
