/* gbctl kernel verify: runs one job in every way that the daemon might, and compares each result
 * with the first. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "client/gbctl/arguments.h"
#include "proto/json.h"

enum {
    COPIES = 8, /* enough that some share a launch, whatever the free slots */
    PIECES = 3,
};

typedef struct finding {
    gb_error failure;
    const char *output; /* with the largest difference, or with elements that nothing wrote */
    uint64_t index;
    double difference;
    uint64_t unwritten;
    bool wrong;
    char note[48];
} finding;

typedef struct verifier {
    gbc_cli *cli;
    const gb_kernel_info *kernel;
    gb_job job;
    gb_run_options options;
    const char *device;
    gb_result *reference;
    double tolerance; /* negative for the default */
    bool any_wrong;
    size_t reported;
} verifier;

static double element(const gb_output *output, uint64_t index)
{
    return gb_number_as_real(gb_number_load(output->type, (const char *)output->data +
                                                              index * gb_type_size(output->type)));
}

static void compare_output(const verifier *v, const gb_output *wanted, const gb_output *got,
                           finding *f)
{
    size_t size = gb_type_size(wanted->type);
    double scale = 0;
    double worst = 0;
    for (uint64_t i = 0; wanted->data && i < wanted->count; i++) {
        double a = element(wanted, i);
        double b = element(got, i);
        scale = isfinite(a) ? fmax(scale, fabs(a)) : scale;
        if ((isnan(a) && isnan(b)) || memcmp((const char *)wanted->data + i * size,
                                             (const char *)got->data + i * size, size) == 0)
            continue;
        double difference =
            isnan(a - b) ? (double)INFINITY : fmax(fabs(a - b), gb_type_is_integer(got->type));
        worst = fmax(worst, difference);
        if (difference > f->difference) {
            f->output = wanted->name;
            f->index = i;
            f->difference = difference;
        }
    }
    double usual = gb_type_is_integer(wanted->type) ? 0 : size == 2 ? 1e-2 : 1e-4;
    f->wrong |= worst > scale * (v->tolerance < 0 ? usual : v->tolerance);
}

static void compare(const verifier *v, const gb_result *result, finding *f)
{
    const gb_outcome *wanted = gb_result_outcome(v->reference, 0);
    for (size_t job = 0; f->failure.code == GB_OK && job < gb_result_count(result); job++) {
        for (size_t i = 0; i < wanted->output_count; i++) {
            const gb_output *got = gb_result_output(result, job, wanted->outputs[i]->name);
            if (got && got->count == wanted->outputs[i]->count &&
                got->type == wanted->outputs[i]->type)
                compare_output(v, wanted->outputs[i], got, f);
            else
                gb_error_format(&f->failure, GB_ABORTED, false,
                                "the kernel was replaced meanwhile");
        }
    }
}

static void report_json(const verifier *v, const char *way, const finding *f)
{
    printf("%s{\"device\":\"%s\",\"way\":\"%s\",\"ok\":%s,\"largest_difference\":",
           v->reported ? "," : "{\"checks\":[", v->device, way, f->wrong ? "false" : "true");
    gb_json_number(stdout, (gb_number){GB_F64, .real = f->difference}, GB_F64);
    printf(",\"unwritten\":%" PRIu64, f->unwritten);
    if (f->output)
        printf(",\"output\":\"%s\",\"index\":%" PRIu64, f->output, f->index);
    if (f->failure.code != GB_OK) {
        putchar(',');
        gb_json_error(stdout, f->failure.code, f->failure.message, false, NULL);
    }
    putchar('}');
}

static void report(verifier *v, const char *way, finding *f)
{
    f->wrong |= f->failure.code != GB_OK;
    v->any_wrong |= f->wrong;
    if (v->cli->json) {
        report_json(v, way, f);
    } else {
        printf("%-16s %-9s %-5s ", v->device, way, f->wrong ? "WRONG" : "ok");
        if (f->failure.code != GB_OK)
            printf("%s: %s", gb_status_name(f->failure.code), f->failure.message);
        else if (f->unwritten)
            printf("nothing wrote %" PRIu64 " element%s, from %s[%" PRIu64 "]", f->unwritten,
                   f->unwritten == 1 ? "" : "s", f->output, f->index);
        else if (f->output)
            printf("largest difference %g, at %s[%" PRIu64 "]", f->difference, f->output, f->index);
        else
            fputs(strcmp(way, "written") == 0 ? "every element" : "largest difference 0", stdout);
        puts(f->note);
    }
    v->reported++;
}

static void try_fused(verifier *v)
{
    gb_job jobs[COPIES];
    for (size_t i = 0; i < COPIES; i++)
        jobs[i] = v->job;
    finding f = {0};
    gb_result *result;
    gb_run_jobs(v->cli->client, jobs, COPIES, &v->options, &result, &f.failure);
    unsigned most = 0;
    for (size_t i = 0; i < gb_result_count(result); i++)
        most = GB_MAX(most, gb_result_outcome(result, i)->batch_size);
    snprintf(f.note, sizeof f.note, most > 1 ? " (%u in a launch)" : " (too large to fuse)", most);
    compare(v, result, &f);
    report(v, "fused", &f);
    gb_result_free(result);
}

static void try_split(verifier *v, uint64_t slices)
{
    finding f = {0};
    gb_result *result;
    gb_pipeline *pipeline = gb_pipeline_new(v->cli->client, v->job.kernel);
    gb_pipeline_options(pipeline, &v->options);
    gb_pipeline_batch_size(pipeline, (int64_t)gb_divide_up(slices, PIECES));
    gb_pipeline_run(pipeline, v->job.args, v->job.arg_count, &result, &f.failure);
    compare(v, result, &f);
    report(v, "split", &f);
    gb_result_free(result);
    gb_pipeline_free(pipeline);
}

/* Runs with one output starting at `mark` in every element. Small marks keep a kernel that uses its
 * output as a counter close to its arrays. */
static gb_status run_marked(const verifier *v, const gb_output *like, int64_t mark, gb_output *got,
                            gb_error *err)
{
    size_t size = gb_type_size(like->type);
    uint64_t whole = like->count * size;
    char *data = gb_arena_alloc(&v->cli->arena, whole);
    gb_arg *args = gb_arena_zeroed(&v->cli->arena, v->job.arg_count + 1, sizeof *args);
    if (!data || !args)
        return gb_out_of_memory(err);
    for (uint64_t at = 0; at < whole; at += size)
        gb_number_store((gb_number){GB_I64, .integer = mark}, like->type, data + at);
    *got = *like;
    got->data = data;
    gb_buffer *buffer;
    GB_TRY(gb_buffer_new(v->cli->client, whole, &buffer, err));
    memcpy(args, v->job.args, v->job.arg_count * sizeof *args);
    args[v->job.arg_count] =
        gb_at(gb_inout(like->name, like->type, NULL, like->rank, like->shape), buffer, 0);
    gb_job job = {v->job.kernel, args, v->job.arg_count + 1};
    gb_status status;
    if (!(status = gb_buffer_write(buffer, 0, data, whole, err)) &&
        !(status = gb_run_jobs(v->cli->client, &job, 1, &v->options, NULL, err)))
        status = gb_buffer_read(buffer, 0, data, whole, err);
    gb_buffer_free(buffer);
    return status;
}

/* An element that keeps each mark was not written. That is no fault in an output that the kernel
 * adds to, such as a histogram, which shows in other elements that follow the marks. */
static void find_unwritten(const verifier *v, const gb_output *like, finding *f)
{
    gb_output runs[2];
    if (run_marked(v, like, 1, &runs[0], &f->failure) ||
        run_marked(v, like, 2, &runs[1], &f->failure))
        return;
    uint64_t unwritten = 0;
    bool accumulates = false;
    for (uint64_t i = 0; i < like->count; i++) {
        bool untouched = element(&runs[0], i) == 1 && element(&runs[1], i) == 2;
        accumulates |= !untouched && fabs(element(&runs[1], i) - element(&runs[0], i) - 1) < 0.5;
        if (untouched && !unwritten++ && !f->output) {
            f->output = like->name;
            f->index = i;
        }
    }
    f->unwritten += unwritten;
    f->wrong |= unwritten && !accumulates;
}

static bool is_refusal(gb_status status, const gb_error *err)
{
    return status == GB_FAILED_PRECONDITION && gb_text_after(err->message, "no device can run");
}

/* Asked in a dry run, so that no job fails for it. */
static bool is_unfit(const verifier *v)
{
    gb_error err;
    gb_run_options dry = v->options;
    dry.dry_run = true;
    return is_refusal(gb_run_jobs(v->cli->client, &v->job, 1, &dry, NULL, &err), &err);
}

static void try_all(verifier *v)
{
    finding f = {0};
    gb_result *result;
    if (is_unfit(v))
        return;
    gb_status status = gb_run_jobs(v->cli->client, &v->job, 1, &v->options, &result, &f.failure);
    if (is_refusal(status, &f.failure)) { /* a compiler has only now found that out */
        gb_result_free(result);
        return;
    }
    if (status == GB_OK && !v->reference)
        v->reference = result;
    compare(v, result, &f);
    report(v, "alone", &f);
    if (result != v->reference)
        gb_result_free(result);
    if (status != GB_OK)
        return;

    const gb_outcome *reference = gb_result_outcome(v->reference, 0);
    uint64_t slices = 0;
    f = (finding){0};
    for (size_t i = 0; i < reference->output_count; i++) {
        const gb_output *output = reference->outputs[i];
        const gb_parameter *parameter = gbc_find_parameter(v->kernel, output->name);
        if (parameter && parameter->batched)
            slices = output->rank == parameter->rank ? output->shape[0] : 1;
        if (parameter && strcmp(parameter->use, "out") == 0 && output->data && output->count &&
            f.failure.code == GB_OK)
            find_unwritten(v, output, &f);
    }
    if (slices)
        try_fused(v);
    if (slices > 1)
        try_split(v, slices);
    report(v, "written", &f);
}

static gbc_exit verify(verifier *v)
{
    gb_error err;
    const gb_device_list *list;
    if (gb_list_devices(v->cli->client, &list, &err) != GB_OK)
        return gbc_fail(v->cli, GBC_REFUSED, &err, NULL);
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->devices[i]->provider, "opencl-oclgrind") == 0)
            continue;
        gb_placement *only = gb_placement_new();
        gb_placement_device(only, v->device = list->devices[i]->id);
        gb_placement_fallback(only, false);
        v->options = (gb_run_options){sizeof v->options, .placement = only};
        try_all(v);
        gb_placement_free(only);
    }
    gb_device_list_free(list);
    gb_result_free(v->reference);
    if (!v->reported) {
        gb_error_format(&err, GB_FAILED_PRECONDITION, false, "no device can run %s", v->kernel->id);
        return gbc_fail(v->cli, GBC_REFUSED, &err, NULL);
    }
    if (v->cli->json)
        printf("],\"ok\":%s}\n", v->any_wrong ? "false" : "true");
    return v->any_wrong ? GBC_REFUSED : GBC_DONE;
}

static gb_status prepare(verifier *v, gbc_arguments *arguments, gb_error *err)
{
    gbc_cli *cli = v->cli;
    gb_number tolerance = {GB_F64, .real = -1};
    gb_names pairs = {cli->operands.items + 1, cli->operands.count - 1};
    GB_TRY(gbc_arguments_read(arguments, &cli->arena, v->kernel, pairs, err));
    if (cli->tolerance && !gb_number_parse(cli->tolerance, &tolerance))
        return gb_fail(err, GB_INVALID_ARGUMENT, "--tolerance takes a number");
    v->tolerance = gb_number_as_real(tolerance);
    if (arguments->ragged)
        return gb_fail(err, GB_INVALID_ARGUMENT, "verify takes rows of one length");
    v->job = arguments->jobs[0];
    for (size_t i = 0; i < v->job.arg_count; i++) {
        const gb_parameter *parameter = gbc_find_parameter(v->kernel, v->job.args[i].name);
        if (v->job.args[i].storage != GB_BY_VALUE && parameter && strcmp(parameter->use, "in") != 0)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s is written, so it cannot be a buffer here",
                           parameter->name);
    }
    return GB_OK;
}

gbc_exit gbc_kernel_verify(gbc_cli *cli)
{
    GBC_TRY(gbc_connect(cli));
    gb_error err;
    verifier v = {.cli = cli};
    if (gb_describe_kernel(cli->client, cli->operands.items[0], &v.kernel, &err) != GB_OK)
        return gbc_fail(cli, GBC_REFUSED, &err, NULL);
    gbc_arguments arguments;
    gbc_exit exit = prepare(&v, &arguments, &err) == GB_OK
                        ? verify(&v)
                        : gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    gbc_arguments_free(&arguments);
    gb_kernel_info_free(v.kernel);
    return exit;
}
