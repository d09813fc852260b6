/* Jobs into a request. */

#include <stdalign.h>

#include "base/text.h"
#include "client/lib/buffer.h"
#include "client/lib/chunks.h"
#include "client/lib/delivery.h"
#include "client/lib/graph.h"
#include "client/lib/placement.h"
#include "proto/types.h"

/* Above this, arrays reach the daemon sooner in chunks. */
#define LARGEST_REQUEST (8 * GB_MIB)

enum {
    ALIGNMENT = 128
};

typedef struct encoder {
    gb_call *call;
    gb_arena scratch;
    gb_bytes definition;
    size_t job;
    uint64_t by_value; /* the size of the inputs in the request, each aligned */
    uint64_t carrier;  /* the handle of the buffer that takes them, if they are too large */
} encoder;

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

static gb_status refer(encoder *e, Pb__Argument *wire, uint64_t handle, uint64_t offset,
                       gb_error *err)
{
    wire->value_case = PB__ARGUMENT__VALUE_BUFFER;
    wire->buffer = gb_wire_new(&e->scratch, &pb__buffer_ref__descriptor);
    if (!wire->buffer)
        return gb_out_of_memory(err);
    wire->buffer->handle = handle;
    wire->buffer->offset = offset;
    return GB_OK;
}

static gb_status encode_in_buffer(encoder *e, const gb_arg *arg, uint64_t size, Pb__Argument *wire,
                                  gb_error *err)
{
    gb_buffer *buffer = arg->value.buffer;
    if (!buffer || buffer->client != e->call->client)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no buffer of this client", arg->name);
    wire->as_is = arg->kind == GB_ARG_INOUT;
    e->call->unrepeatable |= arg->kind == GB_ARG_INOUT;
    GB_TRY(refer(e, wire, buffer->handle, arg->offset, err));
    if (!buffer->mirrored || !gb_range_fits(arg->offset, size, buffer->size))
        return GB_OK;
    if (arg->kind != GB_ARG_OUT)
        GB_TRY(gb_buffer_push_mirror(buffer, arg->offset, size, err));
    if (arg->kind == GB_ARG_IN)
        return GB_OK;
    return gb_expect(
        e->call,
        (gb_destination){e->job, arg->name, (char *)buffer->data + arg->offset, size, buffer}, err);
}

static gb_status encode_array(encoder *e, const gb_arg *arg, Pb__Argument *wire, gb_error *err)
{
    if (!gb_type_size(arg->type) || arg->rank > GB_MAX_RANK)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no type, or more than %d dimensions",
                       arg->name, GB_MAX_RANK);
    uint64_t size = gb_arg_size(arg);
    wire->type = (Pb__Type)arg->type;
    wire->n_shape = arg->rank;
    wire->shape = gb_unconst(arg->shape);
    if (arg->storage == GB_IN_BUFFER)
        return encode_in_buffer(e, arg, size, wire, err);

    if (size > PTRDIFF_MAX || (size && !arg->value.data))
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has shape %s but no such data", arg->name,
                       gb_shape_show(arg->shape, arg->rank).text);
    void *data = gb_unconst(arg->value.data);
    if (arg->kind != GB_ARG_OUT) {
        wire->value_case = PB__ARGUMENT__VALUE_DATA;
        wire->data = (ProtobufCBinaryData){size, size ? data : gb_unconst("")};
        e->by_value += gb_round_up(size, ALIGNMENT);
    }
    return arg->kind == GB_ARG_IN || arg->kind == GB_ARG_VALUE
               ? GB_OK
               : gb_expect(e->call, (gb_destination){e->job, arg->name, data, size}, err);
}

static gb_status encode_arg(encoder *e, const gb_arg *arg, Pb__Argument *wire, gb_error *err)
{
    bool named = arg->storage == GB_IN_NAMED_BUFFER || arg->storage == GB_KEPT;
    if (!arg->name || arg->kind < GB_ARG_SCALAR || arg->kind > GB_ARG_VALUE ||
        (named && !arg->value.buffer_name))
        return gb_fail(err, GB_INVALID_ARGUMENT, "an argument has no name or no kind");
    wire->name = gb_unconst(arg->name);
    if (arg->kind == GB_ARG_SCALAR)
        return encode_scalar(arg, wire, err);
    if (!named)
        return encode_array(e, arg, wire, err);
    GB_TRY(gb_check_id("buffer name", arg->value.buffer_name, err));
    if (arg->storage == GB_KEPT) {
        wire->keep = true;
        return gb_expect(
            e->call, (gb_destination){e->job, arg->name, .keep_as = arg->value.buffer_name}, err);
    }
    e->call->unrepeatable = true; /* only the daemon knows whether the kernel writes it */
    GB_TRY(refer(e, wire, 0, arg->offset, err));
    wire->buffer->name = gb_unconst(arg->value.buffer_name);
    return GB_OK;
}

/* On the wire, an inout array that is kept is one argument. */
static void merge_kept(Pb__Job *job)
{
    for (size_t k = job->n_args; k-- > 0;) {
        for (size_t i = 0; job->args[k]->keep && !job->args[k]->value_case && i < job->n_args;
             i++) {
            if (job->args[i]->value_case == PB__ARGUMENT__VALUE_DATA &&
                strcmp(job->args[i]->name, job->args[k]->name) == 0) {
                job->args[i]->keep = true;
                job->args[k] = job->args[--job->n_args];
                break;
            }
        }
    }
}

static gb_status encode_jobs(encoder *e, const gb_job *jobs, Pb__RunRequest *run, gb_error *err)
{
    run->n_jobs = e->call->job_count;
    run->jobs = gb_wire_new_list(&e->scratch, &pb__job__descriptor, run->n_jobs);
    if (!run->jobs)
        return gb_out_of_memory(err);
    for (e->job = 0; e->job < run->n_jobs; e->job++) {
        const gb_job *job = &jobs[e->job];
        Pb__Job *wire = run->jobs[e->job];
        if (e->definition.size)
            run->definition = gb_wire_bytes(e->definition);
        else if (!gb_text_is_set(job->kernel))
            return gb_fail(err, GB_INVALID_ARGUMENT, "job %zu names no kernel", e->job);
        else if (e->job == 0)
            run->kernel = gb_unconst(job->kernel);
        else if (strcmp(job->kernel, run->kernel) != 0)
            wire->kernel = gb_unconst(job->kernel);
        wire->n_args = job->arg_count;
        wire->args = gb_wire_new_list(&e->scratch, &pb__argument__descriptor, wire->n_args);
        if (!wire->args)
            return gb_out_of_memory(err);
        for (size_t a = 0; a < wire->n_args; a++)
            GB_TRY(encode_arg(e, &job->args[a], wire->args[a], err));
        merge_kept(wire);
    }
    return GB_OK;
}

static gb_status move_to_carrier(encoder *e, const Pb__RunRequest *run, gb_chunks *chunks,
                                 gb_error *err)
{
    uint64_t offset = 0;
    for (size_t j = 0; j < run->n_jobs; j++) {
        for (size_t a = 0; a < run->jobs[j]->n_args; a++) {
            Pb__Argument *wire = run->jobs[j]->args[a];
            if (wire->value_case != PB__ARGUMENT__VALUE_DATA)
                continue;
            size_t size = wire->data.len;
            gb_chunks_write(chunks, offset, wire->data.data, size);
            GB_TRY(refer(e, wire, e->carrier, offset, err));
            wire->by_value = true;
            offset += gb_round_up(size, ALIGNMENT);
        }
    }
    return GB_OK;
}

/* Sends the inputs ahead in a buffer, if the request would be too large with them. */
static gb_status lighten(encoder *e, const Pb__RunRequest *run, gb_error *err)
{
    uint64_t limit;
    if (e->by_value <= GB_SMALLEST_MESSAGE_LIMIT / 2)
        return GB_OK;
    GB_TRY(gb_client_message_limit(e->call->client, &limit, err));
    if (e->by_value <= GB_MIN(limit / 2, LARGEST_REQUEST))
        return GB_OK;
    GB_TRY(gb_handle_create(e->call->client, e->by_value, GB_UNINIT, &e->carrier, err));
    gb_chunks chunks = {.client = e->call->client, .handle = e->carrier};
    gb_status status = move_to_carrier(e, run, &chunks, err);
    gb_status sent = gb_chunks_finish(&chunks, status == GB_OK ? err : NULL);
    return status == GB_OK ? sent : status;
}

static gb_status start(encoder *e, const gb_job *jobs, const gb_run_options *given, gb_error *err)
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
    if (options.graph)
        GB_TRY(gb_graph_pack(options.graph, &e->definition, err));
    run.priority = options.priority;
    run.dry_run = options.dry_run;
    run.spill = true;
    GB_TRY(encode_jobs(e, jobs, &run, err));
    GB_TRY(lighten(e, &run, err));
    e->call->context = options.context;
    Pb__Request request = GB_REQUEST(RUN, run, &run);
    request.timeout_us = options.timeout_us;
    return gb_call_start(e->call, &request, options.more, err);
}

static gb_status submit(gb_client *client, gb_bytes definition, const gb_job *jobs, size_t count,
                        const gb_run_options *options, bool announced, gb_call **out, gb_error *err)
{
    gb_call *call = *out = gb_call_new(client);
    if (!call)
        return gb_out_of_memory(err);
    call->announced = announced;
    call->job_count = count;
    alignas(max_align_t) char room[2048];
    encoder e = {.call = call, .scratch = gb_arena_in(room, sizeof room), .definition = definition};
    gb_status status = start(&e, jobs, options, err);
    gb_arena_free(&e.scratch);
    gb_handle_release(client, e.carrier); /* the jobs hold it from here on */
    if (status != GB_OK) {
        gb_expect_nothing(call);
        gb_call_free(call);
        *out = NULL;
    }
    return status;
}

gb_status gb_submit(gb_client *client, const gb_job *jobs, size_t count,
                    const gb_run_options *options, gb_call **call, gb_error *err)
{
    return submit(client, (gb_bytes){0}, jobs, count, options, true, call, err);
}

gb_status gb_submit_quietly(gb_client *client, const gb_job *jobs, size_t count,
                            const gb_run_options *options, gb_call **call, gb_error *err)
{
    return submit(client, (gb_bytes){0}, jobs, count, options, false, call, err);
}

gb_status gb_run_defined(gb_client *client, gb_bytes definition, const gb_job *jobs, size_t count,
                         const gb_run_options *options, gb_result **result, gb_error *err)
{
    gb_call *call;
    if (result)
        *result = NULL;
    GB_TRY(submit(client, definition, jobs, count, options, false, &call, err));
    return gb_finish(call, result, err);
}

gb_status gb_run_jobs(gb_client *client, const gb_job *jobs, size_t count,
                      const gb_run_options *options, gb_result **result, gb_error *err)
{
    return gb_run_defined(client, (gb_bytes){0}, jobs, count, options, result, err);
}

gb_status gb_run(gb_client *client, const char *kernel, const gb_arg *args, size_t arg_count,
                 gb_result **result, gb_error *err)
{
    return gb_run_jobs(client, &(gb_job){kernel, args, arg_count}, 1, NULL, result, err);
}
