/* Jobs into a request, and its reply into the caller's memory. */

#include "base/text.h"
#include "client/lib/client.h"
#include "client/lib/placement.h"
#include "client/lib/result.h"
#include "proto/types.h"

struct gb_destination {
    size_t job;
    const char *name;
    void *data;
    uint64_t size;
};

static gb_status encode_scalar(const gb_arg *arg, Pb__Argument *wire, gb_error *err)
{
    if (arg->type != GB_I64 && arg->type != GB_U64 && arg->type != GB_F64)
        return gb_fail(err, GB_INVALID_ARGUMENT, "make the scalar %s with gb_i64, gb_u64 or gb_f64",
                       arg->name);
    wire->value_case = arg->type == GB_I64   ? PB__ARGUMENT__VALUE_INTEGER
                       : arg->type == GB_U64 ? PB__ARGUMENT__VALUE_NATURAL
                                             : PB__ARGUMENT__VALUE_REAL;
    wire->natural = arg->value.natural;
    return GB_OK;
}

static gb_status add_destination(gb_call *call, struct gb_destination destination, gb_error *err)
{
    struct gb_destination *list =
        gb_arena_grow(&call->arena, call->destinations, call->destination_count, sizeof *list);
    destination.name = gb_arena_strdup(&call->arena, destination.name);
    if (!list || !destination.name)
        return gb_out_of_memory(err);
    list[call->destination_count++] = destination;
    call->destinations = list;
    return GB_OK;
}

static gb_status encode_arg(gb_call *call, size_t job, const gb_arg *arg, Pb__Argument *wire,
                            gb_error *err)
{
    if (!arg->name || arg->kind < GB_ARG_SCALAR || arg->kind > GB_ARG_INOUT)
        return gb_fail(err, GB_INVALID_ARGUMENT, "an argument has no name or no kind");
    wire->name = gb_unconst(arg->name);
    if (arg->kind == GB_ARG_SCALAR)
        return encode_scalar(arg, wire, err);

    if (!gb_type_size(arg->type) || arg->rank > GB_MAX_RANK)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no type, or more than %d dimensions",
                       arg->name, GB_MAX_RANK);
    uint64_t size =
        gb_multiply_saturating(gb_shape_elements(arg->shape, arg->rank), gb_type_size(arg->type));
    if (size > PTRDIFF_MAX || (size && !arg->value.data))
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has shape %s but no such data", arg->name,
                       gb_shape_show(arg->shape, arg->rank).text);
    void *data = gb_unconst(arg->value.data);
    wire->type = (Pb__Type)arg->type;
    wire->n_shape = arg->rank;
    wire->shape = gb_unconst(arg->shape);
    if (arg->kind != GB_ARG_OUT) {
        wire->value_case = PB__ARGUMENT__VALUE_DATA;
        wire->data = (ProtobufCBinaryData){size, size ? data : gb_unconst("")};
    }
    if (arg->kind == GB_ARG_IN)
        return GB_OK;
    return add_destination(call, (struct gb_destination){job, arg->name, data, size}, err);
}

static gb_status encode_jobs(gb_call *call, const gb_job *jobs, Pb__RunRequest *run,
                             gb_arena *scratch, gb_error *err)
{
    run->n_jobs = call->job_count;
    run->jobs = gb_wire_new_list(scratch, &pb__job__descriptor, run->n_jobs);
    if (!run->jobs)
        return gb_out_of_memory(err);
    for (size_t i = 0; i < run->n_jobs; i++) {
        Pb__Job *wire = run->jobs[i];
        if (!gb_text_is_set(jobs[i].kernel))
            return gb_fail(err, GB_INVALID_ARGUMENT, "job %zu names no kernel", i);
        if (i == 0)
            run->kernel = gb_unconst(jobs[i].kernel);
        else if (strcmp(jobs[i].kernel, run->kernel) != 0)
            wire->kernel = gb_unconst(jobs[i].kernel);
        wire->n_args = jobs[i].arg_count;
        wire->args = gb_wire_new_list(scratch, &pb__argument__descriptor, wire->n_args);
        if (!wire->args)
            return gb_out_of_memory(err);
        for (size_t a = 0; a < wire->n_args; a++)
            GB_TRY(encode_arg(call, i, &jobs[i].args[a], wire->args[a], err));
    }
    return GB_OK;
}

static gb_status start(gb_call *call, const gb_job *jobs, const gb_run_options *given,
                       gb_arena *scratch, gb_error *err)
{
    gb_run_options options;
    GB_TRY(gb_options_read(&options, sizeof options, given, err));
    Pb__RunRequest run = PB__RUN_REQUEST__INIT;
    Pb__Placement placement;
    if (options.placement) {
        if (options.placement->error.code != GB_OK)
            return gb_error_copy(err, &options.placement->error);
        placement = gb_criteria_to_wire(&options.placement->criteria);
        run.placement = &placement;
    }
    run.priority = options.priority;
    run.dry_run = options.dry_run;
    GB_TRY(encode_jobs(call, jobs, &run, scratch, err));
    if (options.dry_run)
        call->destination_count = 0;
    call->context = options.context;
    Pb__Request request = GB_REQUEST(RUN, run, &run);
    request.timeout_us = options.timeout_us;
    return gb_call_start(call, &request, options.more, err);
}

static gb_status submit(gb_client *client, const gb_job *jobs, size_t count,
                        const gb_run_options *options, bool announced, gb_call **out, gb_error *err)
{
    gb_call *call = *out = gb_call_new(client);
    if (!call)
        return gb_out_of_memory(err);
    call->announced = announced;
    call->job_count = count;
    gb_arena scratch = {0};
    gb_status status = start(call, jobs, options, &scratch, err);
    gb_arena_free(&scratch);
    if (status != GB_OK) {
        gb_call_free(call);
        *out = NULL;
    }
    return status;
}

static gb_status deliver(const struct gb_destination *to, const Pb__JobResult *job, gb_error *err)
{
    for (size_t i = 0; i < job->n_outputs; i++) {
        const Pb__Argument *array = job->outputs[i];
        if (strcmp(array->name, to->name) == 0 && array->value_case == PB__ARGUMENT__VALUE_DATA &&
            array->data.len == to->size) {
            if (to->size)
                memcpy(to->data, array->data.data, to->size);
            return GB_OK;
        }
    }
    return gb_fail(err, GB_INVALID_ARGUMENT, "%s was passed to be written, but is only an input",
                   to->name);
}

/* Writes the outputs of every job that succeeded, and returns the first failure. */
static gb_status deliver_all(const gb_call *call, const Pb__RunReply *reply, gb_error *err)
{
    gb_status first = GB_OK;
    const struct gb_destination *next = call->destinations;
    size_t left = call->destination_count;
    for (size_t i = 0; i < reply->n_results; i++) {
        gb_error *report = first == GB_OK ? err : NULL;
        gb_status status = gb_error_from_wire(reply->results[i]->error, report);
        for (; left && next->job == i; left--, next++)
            if (status == GB_OK)
                status = deliver(next, reply->results[i], report);
        if (status != GB_OK && reply->n_results > 1)
            gb_error_prefix(report, "job %zu", i);
        first = first == GB_OK ? status : first;
    }
    return first;
}

static gb_status finish(gb_call *call, gb_result **result, gb_error *err)
{
    GB_TRY(gb_call_complete(call, err));
    const Pb__RunReply *reply = call->reply->run;
    if (reply->n_results != call->job_count)
        return gb_fail(err, GB_INTERNAL, "the daemon answered %zu of %zu jobs", reply->n_results,
                       call->job_count);
    gb_status status = deliver_all(call, reply, err);
    if (result)
        GB_TRY(gb_result_new(&call->arena, reply, result, err));
    return status;
}

gb_status gb_submit(gb_client *client, const gb_job *jobs, size_t count,
                    const gb_run_options *options, gb_call **call, gb_error *err)
{
    return submit(client, jobs, count, options, true, call, err);
}

gb_status gb_finish(gb_call *call, gb_result **result, gb_error *err)
{
    if (result)
        *result = NULL;
    gb_status status = finish(call, result, err);
    gb_call_free(call);
    return status;
}

gb_status gb_run_jobs(gb_client *client, const gb_job *jobs, size_t count,
                      const gb_run_options *options, gb_result **result, gb_error *err)
{
    gb_call *call;
    if (result)
        *result = NULL;
    GB_TRY(submit(client, jobs, count, options, false, &call, err));
    return gb_finish(call, result, err);
}

gb_status gb_run(gb_client *client, const char *kernel, const gb_arg *args, size_t arg_count,
                 gb_result **result, gb_error *err)
{
    return gb_run_jobs(client, &(gb_job){kernel, args, arg_count}, 1, NULL, result, err);
}
