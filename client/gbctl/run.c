/* gbctl run */
#include <signal.h>

#include "base/text.h"
#include "client/gbctl/arguments.h"
#include "client/gbctl/output.h"
#include "client/gbctl/progress.h"
#include "client/gbctl/report.h"

typedef struct run {
    gbc_cli *cli;
    gbc_arguments arguments;
    gbc_report report;
    gbc_progress progress;
    gbc_redirect *redirects;
    gb_new_file *streams; /* one for each redirect; open for those that are written in pieces */
    bool reported;        /* the failure has been shown */
    bool unwritable;
} run;

static gb_token *interrupted;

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

static gb_status read_redirects(run *r, const gb_kernel_info *kernel, gb_error *err)
{
    gbc_cli *cli = r->cli;
    gbc_redirect *list = r->redirects =
        gb_arena_zeroed(&cli->arena, cli->outputs.count, sizeof *list);
    r->streams = gb_arena_zeroed(&cli->arena, cli->outputs.count, sizeof *r->streams);
    if (!list || !r->streams)
        return gb_out_of_memory(err);
    for (size_t i = 0; i < cli->outputs.count; i++) {
        GB_TRY(
            gbc_split_pair(&cli->arena, cli->outputs.items[i], &list[i].name, &list[i].path, err));
        GB_TRY(check_output_name(kernel, list[i].name, err));
        const char *buffer = gb_text_after(list[i].path, "buffer:");
        GB_TRY(buffer ? gb_check_id("buffer name", buffer, err)
                      : gbc_output_check(list[i].path, err));
        for (size_t k = 0; k < i; k++)
            if (strcmp(list[k].name, list[i].name) == 0)
                return gb_fail(err, GB_INVALID_ARGUMENT, "-o names %s twice", list[i].name);
    }
    r->report.redirects = list;
    r->report.redirect_count = cli->outputs.count;
    return GB_OK;
}

static gb_status keep_outputs(run *r, gb_error *err)
{
    gb_job *job = r->arguments.jobs;
    gb_arg *args =
        gb_arena_zeroed(&r->cli->arena, job->arg_count + r->report.redirect_count, sizeof *args);
    if (!args)
        return gb_out_of_memory(err);
    job->args = memcpy(args, job->args, job->arg_count * sizeof *args);
    for (gbc_redirect *to = r->redirects; to < r->redirects + r->report.redirect_count; to++) {
        const char *buffer = gb_text_after(to->path, "buffer:");
        if (buffer && r->arguments.ragged)
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "a buffer cannot hold the outputs of rows of different lengths");
        if (buffer)
            args[job->arg_count++] = gb_kept(to->name, buffer);
        to->delivered = buffer;
    }
    return GB_OK;
}

static bool is_streamed(const run *r, const gbc_redirect *to)
{
    return !r->arguments.ragged && !gb_text_after(to->path, "buffer:") &&
           gbc_output_is_binary(to->path);
}

static gb_status stream_output(run *r, const gb_output *output, const gb_piece *piece,
                               gb_error *err)
{
    for (size_t i = 0; i < r->report.redirect_count; i++) {
        gbc_redirect *to = &r->redirects[i];
        if (strcmp(to->name, output->name) != 0 || !is_streamed(r, to))
            continue;
        if (output->count && !output->data)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s is in a buffer; use 'gbctl buffer get'",
                           to->name);
        if (!to->delivered) {
            gbc_array whole = {.type = output->type, .rank = output->rank};
            memcpy(whole.shape, output->shape, sizeof whole.shape);
            whole.shape[0] = piece->count < piece->total ? piece->total : whole.shape[0];
            GB_TRY(gbc_output_open(&r->streams[i], to->path, &whole, err));
            to->delivered = true;
        }
        if (output->count && fwrite(output->data, gb_type_size(output->type), output->count,
                                    r->streams[i].stream) != output->count)
            return gb_file_fail(err, "write", to->path);
    }
    return GB_OK;
}

/* Neither an input file nor a binary output is ever whole in memory. */
static gb_status receive(void *context, const gb_piece *piece, gb_error *err)
{
    run *r = context;
    const gb_outcome *outcome = piece->outcome;
    if (outcome->code != GB_OK) {
        gbc_progress_stop(&r->progress);
        /* The pipeline's error names the rows of a part; the whole job's outcome says more. */
        r->reported = piece->count == piece->total || *outcome->log;
        if (r->reported)
            gbc_report_run(r->cli, &(gbc_report){r->report.kernel, &outcome, 1});
        return GB_OK;
    }
    gbc_progress_set(&r->progress, piece->first + piece->count, piece->total);
    for (size_t i = 0; i < outcome->output_count && !r->unwritable; i++)
        r->unwritable = stream_output(r, outcome->outputs[i], piece, err) != GB_OK;
    for (size_t i = 0; i < r->arguments.count && !r->arguments.ragged; i++) {
        const gbc_array *array = &r->arguments.arrays[i];
        if (array->rank && array->shape[0] == piece->total && piece->total)
            gbc_array_done_with(array,
                                array->mapped.size / piece->total * (piece->first + piece->count));
    }
    return r->unwritable ? err->code : GB_OK;
}

static void on_interrupt(int number)
{
    (void)number;
    gb_token_cancel(
        interrupted); // NOLINT(bugprone-signal-handler,cert-sig30-c): it only sets a flag
}

static gb_status run_pipeline(run *r, const gb_run_options *options, gb_result **result,
                              gb_error *err)
{
    const gbc_cli *cli = r->cli;
    const gb_job *jobs = r->arguments.jobs;
    gb_pipeline *pipeline = gb_pipeline_new(cli->client, r->report.kernel);
    gb_pipeline_options(pipeline, options);
    gb_pipeline_receiver(pipeline, receive, r);
    if (cli->batch_size)
        gb_pipeline_batch_size(pipeline, cli->batch_size);
    if (cli->concurrency.count)
        gb_pipeline_concurrency(pipeline, cli->concurrency.items[0]);
    for (size_t i = 0; i < r->report.redirect_count; i++)
        if (is_streamed(r, &r->redirects[i]))
            gb_pipeline_discard(pipeline, r->redirects[i].name);

    /* The first Ctrl-C cancels the work and removes half-written files; a second ends gbctl. */
    gb_pipeline_token(pipeline, interrupted = gb_token_new());
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND}, NULL);
    gbc_progress_start(&r->progress, r->report.kernel);
    gb_status status =
        r->arguments.ragged
            ? gb_pipeline_run_jobs(pipeline, jobs, r->arguments.job_count, result, err)
            : gb_pipeline_run(pipeline, jobs->args, jobs->arg_count, result, err);
    gbc_progress_stop(&r->progress);
    signal(SIGINT, SIG_DFL);
    gb_pipeline_free(pipeline);
    gb_token_free(interrupted);
    return status;
}

static gbc_exit report_result(run *r, const gb_result *result)
{
    gb_error err;
    const gb_outcome **outcomes =
        gb_arena_zeroed(&r->cli->arena, gb_result_count(result), sizeof(void *));
    gb_status status = outcomes ? GB_OK : gb_out_of_memory(&err);
    for (size_t i = 0; status == GB_OK && i < r->report.redirect_count; i++)
        if (r->streams[i].stream)
            status = gb_new_file_commit(&r->streams[i], false, &err);
    if (status != GB_OK)
        return gbc_fail(r->cli, GBC_BAD_USAGE, &err, NULL);
    for (; r->report.count < gb_result_count(result); r->report.count++)
        outcomes[r->report.count] = gb_result_outcome(result, r->report.count);
    r->report.outcomes = outcomes;
    r->report.as_list = r->arguments.ragged;
    return gbc_report_run(r->cli, &r->report);
}

static gbc_exit run_jobs(run *r)
{
    const gbc_cli *cli = r->cli;
    gb_run_options options = gbc_run_options(cli);
    gb_error err;
    gb_result *result;
    if (cli->dry_run)
        gb_run_jobs(cli->client, r->arguments.jobs, r->arguments.job_count, &options, &result,
                    &err);
    else
        run_pipeline(r, &options, &result, &err);
    gbc_exit exit = result ? report_result(r, result)
                    : r->reported
                        ? GBC_REFUSED
                        : gbc_fail(cli, r->unwritable ? GBC_BAD_USAGE : GBC_REFUSED, &err, NULL);
    for (size_t i = 0; i < r->report.redirect_count; i++)
        gb_new_file_discard(&r->streams[i]);
    gb_result_free(result);
    return exit;
}

gbc_exit gbc_run(gbc_cli *cli)
{
    gb_error err;
    if (cli->concurrency.count > 1) {
        gb_error_format(&err, GB_INVALID_ARGUMENT, false,
                        "only bench takes a list for --concurrency");
        return gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    }
    GBC_TRY(gbc_connect(cli));
    const gb_kernel_info *kernel;
    if ((cli->graph ? gb_check_graph(cli->client, cli->graph, &kernel, &err)
                    : gb_describe_kernel(cli->client, cli->operands.items[0], &kernel, &err)))
        return gbc_fail(cli, GBC_REFUSED, &err, NULL);

    run r = {.cli = cli, .report.kernel = kernel->id};
    gb_names pairs = {cli->operands.items + 1, cli->operands.count - 1};
    bool readable = read_redirects(&r, kernel, &err) == GB_OK &&
                    gbc_arguments_read(&r.arguments, &cli->arena, kernel, pairs, &err) == GB_OK &&
                    keep_outputs(&r, &err) == GB_OK;
    gbc_exit exit = readable ? run_jobs(&r) : gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    gbc_arguments_free(&r.arguments);
    gb_kernel_info_free(kernel);
    return exit;
}
