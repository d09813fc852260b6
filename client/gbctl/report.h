/* Shows how the jobs of a run went, and delivers their outputs. */
#pragma once

#include "client/gbctl/cli.h"

/* An output that goes to a file, and not to standard output. */
typedef struct gbc_redirect {
    const char *name, *path;
    bool delivered; /* by the time of the report: to a buffer, or piece by piece */
} gbc_redirect;

typedef struct gbc_report {
    const char *kernel;
    const gb_outcome *const *outcomes;
    size_t count;
    bool as_list; /* the jobs came from the rows of a ragged input */
    const gbc_redirect *redirects;
    size_t redirect_count;
    bool prints; /* the kernel's log is a result, and goes to standard output */
} gbc_report;

gbc_exit gbc_report_run(const gbc_cli *cli, const gbc_report *report);
