/* gbctl run */
#include "base/text.h"
#include "client/gbctl/arguments.h"
#include "client/gbctl/output.h"
#include "client/gbctl/report.h"

#define REQUEST_BYTES (4 * GB_MIB)

enum {
    REQUEST_JOBS = 1024
};

static gb_status check_output_name(const gb_kernel_info *kernel, const char *name, gb_error *err)
{
    gb_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const gb_parameter *parameter = kernel->parameters[i];
        if (!gb_text_ends_with(parameter->use, "out"))
            continue;
        if (strcmp(parameter->name, name) == 0)
            return GB_OK;
        gb_suggestion_offer(&suggestion, parameter->name);
    }
    gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "%s has no output '%s'", kernel->id, name);
    gb_suggestion_append(&suggestion, err);
    return status;
}

static gb_status read_redirects(gbc_cli *cli, const gb_kernel_info *kernel, gbc_report *report,
                                gb_error *err)
{
    gbc_redirect *list = gb_arena_zeroed(&cli->arena, cli->outputs.count, sizeof *list);
    if (!list)
        return gb_out_of_memory(err);
    for (size_t i = 0; i < cli->outputs.count; i++) {
        GB_TRY(
            gbc_split_pair(&cli->arena, cli->outputs.items[i], &list[i].name, &list[i].path, err));
        GB_TRY(check_output_name(kernel, list[i].name, err));
        GB_TRY(gbc_output_check(list[i].path, err));
        for (size_t k = 0; k < i; k++)
            if (strcmp(list[k].name, list[i].name) == 0)
                return gb_fail(err, GB_INVALID_ARGUMENT, "-o names %s twice", list[i].name);
    }
    report->redirects = list;
    report->redirect_count = cli->outputs.count;
    return GB_OK;
}

static size_t jobs_in_next_request(const gb_job *jobs, size_t left)
{
    size_t count = 0;
    for (uint64_t bytes = 0; count < GB_MIN(left, REQUEST_JOBS) && bytes < REQUEST_BYTES; count++)
        for (const gb_arg *arg = jobs[count].args; arg < jobs[count].args + jobs[count].arg_count;
             arg++)
            bytes += gb_shape_elements(arg->shape, arg->rank) * gb_type_size(arg->type);
    return count;
}

static gbc_exit run_jobs(gbc_cli *cli, const gbc_arguments *arguments, gbc_report *report)
{
    gb_error err;
    const gb_outcome **outcomes =
        gb_arena_zeroed(&cli->arena, arguments->job_count, sizeof(void *));
    gb_result **results = gb_arena_zeroed(&cli->arena, arguments->job_count, sizeof(void *));
    gb_run_options options = {.size = sizeof options,
                              .placement = cli->placement,
                              .priority = cli->priority,
                              .dry_run = cli->dry_run};
    size_t requests = 0;
    bool answered = outcomes && results;
    if (!answered)
        (void)gb_out_of_memory(&err);
    while (answered && report->count < arguments->job_count) {
        const gb_job *jobs = arguments->jobs + report->count;
        size_t count = jobs_in_next_request(jobs, arguments->job_count - report->count);
        gb_run_jobs(cli->client, jobs, count, &options, &results[requests], &err);
        answered = results[requests];
        for (size_t i = 0; answered && i < count; i++)
            outcomes[report->count++] = gb_result_outcome(results[requests], i);
        requests++;
    }
    report->outcomes = outcomes;
    gbc_exit exit = answered ? gbc_report_run(cli, report) : gbc_fail(cli, GBC_REFUSED, &err, NULL);
    while (requests)
        gb_result_free(results[--requests]);
    return exit;
}

gbc_exit gbc_run(gbc_cli *cli)
{
    GBC_TRY(gbc_connect(cli));
    gb_error err;
    const gb_kernel_info *kernel;
    if (gb_describe_kernel(cli->client, cli->operands.items[0], &kernel, &err) != GB_OK)
        return gbc_fail(cli, GBC_REFUSED, &err, NULL);

    gbc_report report = {.kernel = kernel->id};
    gbc_arguments arguments = {0};
    gb_names pairs = {cli->operands.items + 1, cli->operands.count - 1};
    bool readable = read_redirects(cli, kernel, &report, &err) == GB_OK &&
                    gbc_arguments_read(&arguments, &cli->arena, kernel, pairs, &err) == GB_OK;
    report.as_list = arguments.ragged;
    gbc_exit exit =
        readable ? run_jobs(cli, &arguments, &report) : gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    gbc_arguments_free(&arguments);
    gb_kernel_info_free(kernel);
    return exit;
}
