#include "client/gbctl/report.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "client/gbctl/output.h"
#include "client/gbctl/trace.h"
#include "proto/json.h"

static const gbc_redirect *redirect_for(const gbc_report *report, const char *name)
{
    for (size_t i = 0; i < report->redirect_count; i++)
        if (strcmp(report->redirects[i].name, name) == 0)
            return &report->redirects[i];
    return NULL;
}

static gbc_array view_of(const gb_output *output)
{
    gbc_array array = {.type = output->type, .rank = output->rank, .data = output->data};
    memcpy(array.shape, output->shape, sizeof array.shape);
    return array;
}

static bool is_in_a_buffer(const gb_output *output)
{
    return !output->data && output->count;
}

/* One output of all the jobs, as a row for each job. */
static gb_status gather(const gbc_report *report, size_t index, gbc_array *array, gb_error *err)
{
    const gb_output *first = report->outcomes[0]->outputs[index];
    *array = view_of(first);
    if (!report->as_list)
        return GB_OK;
    for (size_t job = 0; job < report->count; job++) {
        const gb_output *output = report->outcomes[job]->outputs[index];
        gb_vec_append(&array->owned, output->data, output->count * gb_type_size(output->type));
        gb_vec_append(&array->row_lengths, &output->count, sizeof output->count);
    }
    array->data = array->owned.data;
    GB_TRY(array->owned.failed ? gb_out_of_memory(err) : gbc_array_settle_rows(array, err));
    array->rank = first->rank ? array->rank : 1;
    return GB_OK;
}

static void print(const char *name, const gbc_array *array)
{
    if (!isatty(STDOUT_FILENO))
        gbc_output_table(stdout, array, ',');
    else if (gbc_output_glimpse(stdout, array))
        gbc_remark("%s is %s%s, shortened here; a pipe or -o %s=FILE gets all of it", name,
                   gb_type_name(array->type), gb_shape_show(array->shape, array->rank).text, name);
}

static gb_status deliver(const gbc_cli *cli, const gbc_report *report, gb_error *err)
{
    const gb_outcome *first = report->outcomes[0];
    size_t printed = 0;
    for (size_t i = 0; i < first->output_count; i++)
        printed +=
            !redirect_for(report, first->outputs[i]->name) && !is_in_a_buffer(first->outputs[i]);
    gb_status status = GB_OK;
    for (size_t i = 0; status == GB_OK && i < first->output_count; i++) {
        const gbc_redirect *redirect = redirect_for(report, first->outputs[i]->name);
        const char *path = redirect ? redirect->path : NULL;
        if (redirect ? redirect->delivered : cli->json || is_in_a_buffer(first->outputs[i]))
            continue;
        gbc_array array;
        status = gather(report, i, &array, err);
        if (status == GB_OK && path) {
            status = gbc_output_write(path, &array, err);
        } else if (status == GB_OK) {
            if (printed > 1)
                printf("# %s\n", first->outputs[i]->name);
            print(first->outputs[i]->name, &array);
        }
        gbc_array_free(&array);
    }
    return status;
}

static void json_outputs(const gbc_report *report, const gb_outcome *outcome, bool written)
{
    fputs(",\"outputs\":{", stdout);
    for (size_t i = 0; i < outcome->output_count; i++) {
        const gb_output *output = outcome->outputs[i];
        printf("%s\"%s\":{\"type\":\"%s\",\"shape\":[", i ? "," : "", output->name,
               gb_type_name(output->type));
        for (size_t d = 0; d < output->rank; d++)
            printf("%s%" PRIu64, d ? "," : "", output->shape[d]);
        putchar(']');
        const gbc_redirect *redirect = written ? redirect_for(report, output->name) : NULL;
        gbc_array array = view_of(output);
        if (redirect) {
            const char *buffer = gb_text_after(redirect->path, "buffer:");
            fputs(buffer ? ",\"buffer\":" : ",\"file\":", stdout);
            gb_json_string(stdout, buffer ? buffer : redirect->path);
        } else if (!outcome->plan && !is_in_a_buffer(output)) {
            fputs(",\"data\":", stdout);
            gbc_output_flat_json(stdout, &array);
        }
        putchar('}');
    }
    putchar('}');
}

static void json_plan(const gb_plan *plan)
{
    printf(",\"estimate_us\":%" PRIu64 ",\"learned\":%s,\"memory_bytes\":{\"input\":%" PRIu64
           ",\"output\":%" PRIu64 ",\"working\":%" PRIu64 "},\"devices\":[",
           plan->estimate_us, plan->learned ? "true" : "false", plan->input_bytes,
           plan->output_bytes, plan->working_bytes);
    for (size_t i = 0; i < plan->verdict_count; i++) {
        printf("%s{\"device\":", i ? "," : "");
        gb_json_string(stdout, plan->verdicts[i]->device);
        printf(",\"eligible\":%s,\"reason\":", plan->verdicts[i]->eligible ? "true" : "false");
        gb_json_string(stdout, plan->verdicts[i]->reason);
        putchar('}');
    }
    putchar(']');
}

static void json_nodes(const gb_outcome *outcome)
{
    for (size_t i = 0; i < outcome->node_count; i++) {
        const gb_node_time *node = outcome->nodes[i];
        printf("%s{\"name\":\"%s\",\"start_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64
               ",\"busy_ns\":%" PRIu64 ",\"branch\":%u}",
               i ? "," : ",\"nodes\":[", node->name, node->start_ns, node->end_ns, node->busy_ns,
               node->branch);
    }
    fputs(outcome->node_count ? "]" : "", stdout);
}

static void json_outcome(const gbc_report *report, const gb_outcome *outcome, bool written)
{
    putchar('{');
    if (outcome->code != GB_OK) {
        gb_json_error(stdout, outcome->code, outcome->message, outcome->retryable, outcome->log);
        if (!*outcome->device) {
            putchar('}');
            return;
        }
        putchar(',');
    }
    fputs("\"kernel\":", stdout);
    gb_json_string(stdout, report->kernel);
    fputs(",\"device\":", stdout);
    gb_json_string(stdout, outcome->device);
    printf(",\"attempts\":%u,\"fallback\":%s", outcome->attempts,
           outcome->fallback ? "true" : "false");
    if (outcome->code == GB_OK && outcome->plan)
        json_plan(outcome->plan);
    else if (outcome->code == GB_OK)
        printf(",\"batch_size\":%u,\"timing_us\":{\"queue\":%" PRIu64 ",\"transfer\":%" PRIu64
               ",\"execute\":%" PRIu64 "}",
               outcome->batch_size, outcome->queue_us, outcome->transfer_us, outcome->execute_us);
    if (outcome->code == GB_OK && *outcome->log) {
        fputs(",\"log\":", stdout);
        gb_json_string(stdout, outcome->log);
    }
    json_nodes(outcome);
    if (outcome->code == GB_OK)
        json_outputs(report, outcome, written);
    putchar('}');
}

static void json_report(const gbc_report *report, bool written)
{
    fputs(report->as_list ? "{\"jobs\":[" : "", stdout);
    for (size_t i = 0; i < report->count; i++) {
        fputs(i ? "," : "", stdout);
        json_outcome(report, report->outcomes[i], written);
    }
    puts(report->as_list ? "]}" : "");
}

static void show_plan(const gbc_report *report, const gb_outcome *outcome)
{
    const gb_plan *plan = outcome->plan;
    printf("%s would run on %s%s\n", report->kernel, outcome->device,
           outcome->fallback ? ", as a fallback" : "");
    for (size_t i = 0; i < plan->verdict_count; i++)
        printf("  %-16s %s%s\n", plan->verdicts[i]->device,
               plan->verdicts[i]->eligible ? "" : "ruled out: ", plan->verdicts[i]->reason);
    printf("estimated time: %s (%s)\n", gb_show_duration(plan->estimate_us * GB_US).text,
           plan->learned ? "learned from earlier runs" : "a first guess");
    printf("memory: %s input, %s output, %s working\n", gb_show_size(plan->input_bytes).text,
           gb_show_size(plan->output_bytes).text, gb_show_size(plan->working_bytes).text);
}

static void show_outcome(const gbc_cli *cli, const gbc_report *report, size_t index)
{
    const gb_outcome *outcome = report->outcomes[index];
    if (outcome->code != GB_OK) {
        gb_error err;
        gb_error_format(&err, outcome->code, outcome->retryable, "%s", outcome->message);
        if (report->as_list)
            gb_error_prefix(&err, "row %zu", index + 1);
        gbc_fail(cli, GBC_REFUSED, &err, outcome->log);
    } else if (outcome->plan) {
        show_plan(report, outcome);
    } else {
        fputs(outcome->log, report->prints ? stdout : stderr);
        bool notable = cli->verbose || outcome->fallback || outcome->attempts > 1;
        if (notable &&
            (index == 0 || strcmp(outcome->device, report->outcomes[index - 1]->device) != 0))
            gbc_remark("%s ran on %s%s in %s, attempt %u", report->kernel, outcome->device,
                       outcome->fallback ? ", as a fallback," : "",
                       gb_show_duration(outcome->execute_us * GB_US).text, outcome->attempts);
        for (size_t i = 0; cli->verbose && index == 0 && i < outcome->node_count; i++)
            gbc_remark("  %-20s done at %-10s busy for %s", outcome->nodes[i]->name,
                       gb_show_duration(outcome->nodes[i]->end_ns).text,
                       gb_show_duration(outcome->nodes[i]->busy_ns).text);
    }
}

gbc_exit gbc_report_run(const gbc_cli *cli, const gbc_report *report)
{
    bool all_ran = true;
    for (size_t i = 0; i < report->count; i++) {
        all_ran &= report->outcomes[i]->code == GB_OK;
        if (!cli->json)
            show_outcome(cli, report, i);
    }
    gb_error err;
    bool has_outputs = all_ran && !cli->dry_run;
    if (has_outputs &&
        (deliver(cli, report, &err) != GB_OK ||
         (cli->trace && gbc_trace_write(cli->trace, report->kernel, report->outcomes[0], &err))))
        return gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    if (cli->json)
        json_report(report, has_outputs);
    return all_ran ? GBC_DONE : GBC_REFUSED;
}
