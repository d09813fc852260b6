/* The Run method: protobuf to the service's plain structs, and back. */
#include "daemon/service/run.h"
#include "daemon/catalog/passing.h"
#include "daemon/rpc/buffers.h"
#include "daemon/sched/device.h"

typedef struct run_call {
    gbd_run run;
    gbd_call *call;
} run_call;

static void read_argument(const Pb__Argument *wire, gb_given *given, gbd_supply *supply)
{
    *supply = (gbd_supply){.by_value = wire->by_value, .keep = wire->keep, .as_is = wire->as_is};
    *given = (gb_given){.name = wire->name,
                        .kind = GB_GIVEN_NUMBER,
                        .type = (gb_type)wire->type,
                        .rank = wire->n_shape,
                        .shape = wire->shape};
    switch (wire->value_case) {
    case PB__ARGUMENT__VALUE_REAL:
        given->number = (gb_number){GB_F64, .real = wire->real};
        break;
    case PB__ARGUMENT__VALUE_INTEGER:
        given->number = (gb_number){GB_I64, .integer = wire->integer};
        break;
    case PB__ARGUMENT__VALUE_NATURAL:
        given->number = (gb_number){GB_U64, .natural = wire->natural};
        break;
    case PB__ARGUMENT__VALUE_DATA:
        given->kind = GB_GIVEN_DATA;
        given->size = wire->data.len;
        supply->data = wire->data.data;
        break;
    case PB__ARGUMENT__VALUE_BUFFER:
        supply->ref = gbd_ref_from_wire(wire->buffer);
        break;
    default:
        given->kind = given->type ? GB_GIVEN_ROOM : GB_GIVEN_ANY_ROOM;
    }
}

static void add_job(run_call *self, const Pb__RunRequest *request, const Pb__Job *job)
{
    gbd_arguments arguments;
    arguments.count = job->n_args;
    for (size_t i = 0; i < GB_MIN(job->n_args, GBD_MOST_ARGUMENTS); i++) {
        read_argument(job->args[i], &arguments.given[i], &arguments.supplies[i]);
        arguments.supplies[i].fleeting = self->call->fleeting;
    }
    gbd_run_add(&self->run, *job->kernel ? job->kernel : request->kernel, &arguments);
}

static bool write_error(gb_arena *arena, const gbd_run_item *item, Pb__JobResult *result)
{
    const gbd_job *job = item->job;
    const char *message = job ? job->message : item->message;
    Pb__Error *error = result->error = gb_wire_new(arena, &pb__error__descriptor);
    if (!error)
        return false;
    error->code = (Pb__Code)(job ? job->code : item->code);
    error->retryable = job ? job->retryable : item->retryable;
    if (message)
        error->message = gb_unconst(message);
    if (job && job->log)
        error->log = job->log;
    return true;
}

static bool write_output(gb_arena *arena, const gbd_job *job, unsigned index, Pb__Argument *wire)
{
    const gb_param *param = &job->kernel->descriptor.params[index];
    uint64_t *shape = gb_arena_alloc(arena, param->rank * sizeof *shape);
    if (!shape)
        return false;
    gb_binding_shape(&job->kernel->descriptor, &job->binding, index, shape);
    unsigned omitted = param->batched && job->binding.batch_omitted;
    gbd_span span = job->arrays[index].output;
    wire->name = gb_unconst(param->name);
    wire->type = (Pb__Type)param->type;
    wire->shape = shape + omitted;
    wire->n_shape = param->rank - omitted;
    const gbd_array *array = &job->arrays[index];
    if (array->kept) {
        wire->value_case = PB__ARGUMENT__VALUE_BUFFER;
        if (!(wire->buffer = gb_wire_new(arena, &pb__buffer_ref__descriptor)))
            return false;
        wire->buffer->handle = array->kept;
    } else if (job->kind == GBD_JOB_RUN && !array->access.buffer) {
        wire->value_case = PB__ARGUMENT__VALUE_DATA;
        wire->data =
            (ProtobufCBinaryData){span.size, span.size ? gbd_span_data(span) : gb_unconst("")};
    }
    return true;
}

static bool write_outputs(gb_arena *arena, const gbd_job *job, Pb__JobResult *result)
{
    const gb_descriptor *d = &job->kernel->descriptor;
    size_t count = 0;
    for (unsigned i = 0; i < d->param_count; i++)
        count += gb_param_is_output(&d->params[i]);
    result->outputs = gb_wire_new_list(arena, &pb__argument__descriptor, count);
    bool written = result->outputs;
    for (unsigned i = 0; written && i < d->param_count; i++)
        if (gb_param_is_output(&d->params[i]))
            written = write_output(arena, job, i, result->outputs[result->n_outputs++]);
    return written;
}

static bool write_plan(gb_arena *arena, const gbd_run_item *item, Pb__JobResult *result)
{
    const gbd_job *job = item->job;
    Pb__Plan *plan = result->plan = gb_wire_new(arena, &pb__plan__descriptor);
    if (!plan || !(plan->devices =
                       gb_wire_new_list(arena, &pb__plan__verdict__descriptor, item->reason_count)))
        return false;
    plan->n_devices = item->reason_count;
    for (unsigned i = 0; i < item->reason_count; i++) {
        plan->devices[i]->device = gbd_device_at(i)->id;
        plan->devices[i]->eligible = item->reasons[i].eligible;
        plan->devices[i]->reason = gb_unconst(item->reasons[i].text);
    }
    plan->estimate_us = gb_divide_up(job->estimate.ns, GB_US);
    plan->learned = job->estimate.learned;
    plan->input_bytes = job->input_bytes;
    plan->output_bytes = job->output_bytes;
    plan->working_bytes = job->working_bytes;
    for (unsigned i = 0; i < job->kernel->descriptor.param_count; i++) {
        const gb_param *param = &job->kernel->descriptor.params[i];
        uint64_t size = job->arrays[i].access.buffer ? job->binding.words[i] : 0;
        plan->input_bytes += gb_param_is_input(param) ? size : 0;
        plan->output_bytes += gb_param_is_output(param) ? size : 0;
    }
    return true;
}

static bool write_times(gb_arena *arena, const gbd_job *job, Pb__JobResult *result)
{
    const gb_graph_model *graph = job->kernel->graph;
    result->nodes = gb_wire_new_list(arena, &pb__node_time__descriptor, graph->node_count);
    for (; result->nodes && result->n_nodes < graph->node_count; result->n_nodes++) {
        const gb_timing *timing = &job->graph->times[result->n_nodes];
        Pb__NodeTime *wire = result->nodes[result->n_nodes];
        wire->name = gb_unconst(graph->nodes[result->n_nodes].name);
        wire->branch = graph->nodes[result->n_nodes].branch;
        wire->start_ns = timing->start;
        wire->end_ns = timing->end;
        wire->busy_ns = timing->busy;
    }
    return result->nodes;
}

static bool write_result(gb_arena *arena, const gbd_run_item *item, Pb__JobResult *result)
{
    const gbd_job *job = item->job;
    if (!job)
        return write_error(arena, item, result);
    if (job->device)
        result->device = job->device->id;
    result->fallback = job->fallback;
    if (job->kind == GBD_JOB_DRY_RUN && !write_plan(arena, item, result))
        return false;
    if (job->kind == GBD_JOB_RUN) {
        result->attempts = job->attempts;
        result->batch_size = job->batch_size;
        result->queue_us = job->queue_ns / GB_US;
        result->transfer_us = job->transfer_ns / GB_US;
        result->execute_us = gb_divide_up(job->execute_ns, GB_US);
    }
    if (job->code != GB_OK)
        return write_error(arena, item, result);
    if (job->log)
        result->log = job->log;
    if (job->graph && job->graph->times && !write_times(arena, job, result))
        return false;
    return write_outputs(arena, job, result);
}

static void on_done(gbd_run *run)
{
    gbd_call *call = GB_OWNER(run, run_call, run)->call;
    Pb__RunReply *reply = call->reply.run;
    reply->n_results = run->count;
    reply->results = gb_wire_new_list(&call->arena, &pb__job_result__descriptor, run->count);
    bool written = reply->results;
    for (size_t i = 0; written && i < run->count; i++)
        written = write_result(&call->arena, &run->items[i], reply->results[i]);
    call->reply_bytes = run->output_bytes;
    if (written)
        gbd_call_answer(call);
    else
        gbd_call_fail(call, &(gb_error){GB_RESOURCE_EXHAUSTED, .message = "out of memory"}, NULL);
}

static void on_inputs_taken(gbd_run *run)
{
    gbd_call *call = GB_OWNER(run, run_call, run)->call;
    call->request = NULL;
    gb_arena_free(&call->request_arena);
}

static void abandon(gbd_call *call, const gb_error *why)
{
    gbd_run_abandon(call->state, why);
}

static void release(gbd_call *call)
{
    gbd_run_close(call->state);
}

gb_status gbd_rpc_run(gbd_call *call, gb_error *err)
{
    const Pb__RunRequest *request = call->request->run;
    run_call *self = gb_arena_alloc(&call->arena, sizeof *self);
    if (!self)
        return gb_out_of_memory(err);
    self->call = call;
    self->run = (gbd_run){.client = call->session->client,
                          .arena = &call->arena,
                          .priority = request->priority,
                          .dry = request->dry_run,
                          .spill = request->spill,
                          .inputs_taken = on_inputs_taken,
                          .done = on_done};
    GB_TRY(gb_criteria_from_wire(request->placement, &call->arena, &self->run.criteria, err));
    if (request->definition.len && *request->kernel)
        return gb_fail(err, GB_INVALID_ARGUMENT, "give a kernel or a definition, not both");
    if (request->definition.len)
        GB_TRY(gbd_passing_resolve((gb_bytes){request->definition.data, request->definition.len},
                                   self->run.client, &self->run.definition, err));
    GB_TRY(gbd_run_open(&self->run, request->n_jobs, err));
    call->state = &self->run;
    call->abandon = abandon;
    call->release = release;
    for (size_t i = 0; i < request->n_jobs; i++)
        add_job(self, request, request->jobs[i]);
    gbd_run_start(&self->run);
    return GB_OK;
}
