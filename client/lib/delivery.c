#include "client/lib/delivery.h"

#include "client/lib/buffer.h"
#include "client/lib/chunks.h"
#include "client/lib/result.h"

/* What the call of one job with one output holds in the end: its destination and its reply. */
#define ALL_BUT_THE_DATA 640

gb_status gb_expect(gb_call *call, gb_destination destination, gb_error *err)
{
    if (call->job_count == 1 && !call->destinations && !destination.mirrored)
        gb_arena_reserve(&call->arena, destination.size + ALL_BUT_THE_DATA);
    gb_destination *list =
        gb_arena_grow(&call->arena, call->destinations, call->destination_count, sizeof *list);
    destination.name = gb_arena_strdup(&call->arena, destination.name);
    if (!list || !destination.name ||
        (destination.keep_as &&
         !(destination.keep_as = gb_arena_strdup(&call->arena, destination.keep_as))))
        return gb_out_of_memory(err);
    list[call->destination_count++] = destination;
    call->destinations = list;
    if (destination.mirrored)
        destination.mirrored->writers++;
    return GB_OK;
}

void gb_expect_nothing(gb_call *call)
{
    for (size_t i = 0; i < call->destination_count; i++)
        if (call->destinations[i].mirrored)
            call->destinations[i].mirrored->writers--;
}

static uint64_t size_of(const Pb__Argument *array)
{
    return gb_multiply_saturating(gb_shape_elements(array->shape, array->n_shape),
                                  gb_type_size((gb_type)array->type));
}

static uint64_t handle_of(const Pb__Argument *array)
{
    return array->value_case == PB__ARGUMENT__VALUE_BUFFER ? array->buffer->handle : 0;
}

/* Reads an output that was too large for the reply, which then seems to have held it. */
static gb_status fetch(gb_call *call, Pb__Argument *array, void *to, gb_error *err)
{
    uint64_t handle = handle_of(array);
    GB_TRY(gb_handle_read(call->client, handle, 0, to, size_of(array), err));
    gb_handle_release(call->client, handle);
    array->value_case = PB__ARGUMENT__VALUE_DATA;
    array->data = (ProtobufCBinaryData){size_of(array), to};
    return GB_OK;
}

static gb_status deliver(gb_call *call, const gb_destination *to, const Pb__JobResult *job,
                         bool wants_result, gb_error *err)
{
    Pb__Argument *array = NULL;
    for (size_t i = 0; i < job->n_outputs; i++)
        array = strcmp(job->outputs[i]->name, to->name) == 0 ? job->outputs[i] : array;
    if (!array || (!to->keep_as && size_of(array) != to->size))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%s was passed to be written, but is only an input", to->name);
    if (to->mirrored) {
        uint64_t offset = (uint64_t)((char *)to->data - (char *)to->mirrored->data);
        to->mirrored->in_doubt = false;
        return gb_handle_read(call->client, to->mirrored->handle, offset, to->data, to->size, err);
    }
    if (to->keep_as) {
        gb_layout layout = gb_layout_from_wire(array->type, array->shape, array->n_shape);
        GB_TRY(gb_handle_name(call->client, handle_of(array), to->keep_as, false, &layout, err));
        gb_handle_release(call->client, handle_of(array));
        array->value_case = PB__ARGUMENT__VALUE__NOT_SET;
        return GB_OK;
    }
    /* A result must not point into the caller's memory, so it has fetched its own copy. */
    if (handle_of(array)) {
        void *room = wants_result ? gb_arena_alloc(&call->arena, to->size) : to->data;
        GB_TRY(room ? fetch(call, array, room, err) : gb_out_of_memory(err));
    }
    if (array->value_case != PB__ARGUMENT__VALUE_DATA || array->data.len != to->size)
        return gb_fail(err, GB_INTERNAL, "the daemon's reply lacks %s", to->name);
    if (to->size && array->data.data != to->data)
        memcpy(to->data, array->data.data, to->size);
    return GB_OK;
}

/* Deals with the outputs that are still in the daemon. */
static gb_status collect_rest(gb_call *call, const Pb__JobResult *job, bool wanted, gb_error *err)
{
    gb_status status = GB_OK;
    for (size_t i = 0; i < job->n_outputs; i++) {
        Pb__Argument *array = job->outputs[i];
        if (handle_of(array) && wanted && status == GB_OK) {
            void *room = gb_arena_alloc(&call->arena, size_of(array));
            status = room ? fetch(call, array, room, err) : gb_out_of_memory(err);
        }
        gb_handle_release(call->client, handle_of(array));
    }
    return status;
}

/* A job whose outputs cannot be delivered has failed, and its outcome must say so too. */
static gb_status deliver_job(gb_call *call, size_t index, size_t *next, bool wants_result,
                             gb_error *err)
{
    Pb__JobResult *job = call->reply->run->results[index];
    gb_status status = gb_error_from_wire(job->error, err);
    for (; *next < call->destination_count && call->destinations[*next].job == index; ++*next) {
        const gb_destination *to = &call->destinations[*next];
        if (to->mirrored && job->error && job->attempts)
            to->mirrored->in_doubt = true;
        if (status == GB_OK && !job->plan)
            status = deliver(call, to, job, wants_result, err);
    }
    gb_status rest = collect_rest(call, job, wants_result && status == GB_OK, err);
    status = status == GB_OK ? rest : status;
    if (status != GB_OK && !job->error) {
        err->retryable = false; /* it has run */
        job->error = gb_error_to_wire(&call->arena, err, NULL);
        job->n_outputs = 0;
    }
    return status;
}

static gb_status finish(gb_call *call, gb_result **result, gb_error *err)
{
    GB_TRY(gb_call_complete(call, err));
    const Pb__RunReply *reply = call->reply->run;
    if (reply->n_results != call->job_count)
        return gb_fail(err, GB_INTERNAL, "the daemon answered %zu of %zu jobs", reply->n_results,
                       call->job_count);
    gb_status first = GB_OK;
    for (size_t i = 0, next = 0; i < reply->n_results; i++) {
        gb_error problem;
        if (deliver_job(call, i, &next, result, &problem) == GB_OK || first != GB_OK)
            continue;
        if (reply->n_results > 1)
            gb_error_prefix(&problem, "job %zu", i);
        first = gb_error_copy(err, &problem);
    }
    if (result)
        GB_TRY(gb_result_new(&call->arena, reply, result, err));
    return first;
}

gb_status gb_finish(gb_call *call, gb_result **result, gb_error *err)
{
    if (result)
        *result = NULL;
    gb_status status = finish(call, result, err);
    gb_expect_nothing(call);
    gb_call_free(call);
    return status;
}
