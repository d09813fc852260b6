/* A reply, as the public structs show it. */
#include "client/lib/result.h"

#include <stdlib.h>

#include "proto/types.h"

static bool read_outputs(gb_arena *arena, const Pb__JobResult *wire, gb_outcome *outcome)
{
    gb_output *items = gb_arena_zeroed(arena, wire->n_outputs, sizeof *items);
    const gb_output **list = gb_arena_zeroed(arena, wire->n_outputs, sizeof(void *));
    if (!items || !list)
        return false;
    for (size_t i = 0; i < wire->n_outputs; i++) {
        const Pb__Argument *array = wire->outputs[i];
        gb_output *output = &items[i];
        output->name = array->name;
        output->type = (gb_type)array->type;
        output->rank = GB_MIN(array->n_shape, GB_MAX_RANK);
        for (size_t d = 0; d < output->rank; d++)
            output->shape[d] = array->shape[d];
        output->count = gb_shape_elements(output->shape, output->rank);
        output->data = array->value_case == PB__ARGUMENT__VALUE_DATA ? array->data.data : NULL;
        list[i] = output;
    }
    outcome->outputs = list;
    outcome->output_count = wire->n_outputs;
    return true;
}

static const gb_plan *read_plan(gb_arena *arena, const Pb__Plan *wire)
{
    gb_verdict *items = gb_arena_zeroed(arena, wire->n_devices, sizeof *items);
    const gb_verdict **list = gb_arena_zeroed(arena, wire->n_devices, sizeof(void *));
    if (!items || !list)
        return NULL;
    for (size_t i = 0; i < wire->n_devices; i++) {
        const Pb__Plan__Verdict *verdict = wire->devices[i];
        items[i] = (gb_verdict){verdict->device, verdict->eligible, verdict->reason};
        list[i] = &items[i];
    }
    gb_plan plan = {.verdict_count = wire->n_devices,
                    .verdicts = list,
                    .estimate_us = wire->estimate_us,
                    .learned = wire->learned,
                    .input_bytes = wire->input_bytes,
                    .output_bytes = wire->output_bytes,
                    .working_bytes = wire->working_bytes};
    return gb_arena_copy(arena, &plan, sizeof plan);
}

static bool read_nodes(gb_arena *arena, const Pb__JobResult *wire, gb_outcome *outcome)
{
    gb_node_time *items = gb_arena_zeroed(arena, wire->n_nodes, sizeof *items);
    const gb_node_time **list = gb_arena_zeroed(arena, wire->n_nodes, sizeof(void *));
    for (size_t i = 0; items && list && i < wire->n_nodes; i++) {
        const Pb__NodeTime *node = wire->nodes[i];
        items[i] =
            (gb_node_time){node->name, node->start_ns, node->end_ns, node->busy_ns, node->branch};
        list[i] = &items[i];
    }
    outcome->nodes = list;
    outcome->node_count = wire->n_nodes;
    return items && list;
}

static bool read_outcome(gb_arena *arena, const Pb__JobResult *wire, gb_outcome *outcome)
{
    const Pb__Error *error = wire->error;
    *outcome = (gb_outcome){
        .code = gb_error_from_wire(error, NULL),
        .retryable = error && error->retryable,
        .message = error ? error->message : "",
        .log = error && *error->log ? error->log : wire->log,
        .device = wire->device,
        .attempts = wire->attempts,
        .fallback = wire->fallback,
        .batch_size = wire->batch_size,
        .queue_us = wire->queue_us,
        .transfer_us = wire->transfer_us,
        .execute_us = wire->execute_us,
        .plan = wire->plan ? read_plan(arena, wire->plan) : NULL,
    };
    return (outcome->plan || !wire->plan) && read_outputs(arena, wire, outcome) &&
           (!wire->n_nodes || read_nodes(arena, wire, outcome));
}

gb_status gb_result_new(gb_arena *arena, const Pb__RunReply *reply, gb_result **result,
                        gb_error *err)
{
    gb_outcome *outcomes = gb_arena_zeroed(arena, reply->n_results, sizeof *outcomes);
    bool complete = outcomes;
    for (size_t i = 0; complete && i < reply->n_results; i++)
        complete = read_outcome(arena, reply->results[i], &outcomes[i]);
    if (!complete || !(*result = malloc(sizeof **result)))
        return gb_out_of_memory(err);
    **result = (gb_result){*arena, reply->n_results, outcomes};
    *arena = (gb_arena){0};
    return GB_OK;
}

gb_status gb_result_blank(size_t count, gb_result **out, gb_error *err)
{
    gb_result *result = calloc(1, sizeof *result);
    if (!result ||
        !(result->outcomes = gb_arena_zeroed(&result->arena, count, sizeof(gb_outcome)))) {
        gb_result_free(result);
        return gb_out_of_memory(err);
    }
    result->count = count;
    *out = result;
    return GB_OK;
}

size_t gb_result_count(const gb_result *result)
{
    return result ? result->count : 0;
}

const gb_outcome *gb_result_outcome(const gb_result *result, size_t job)
{
    return job < gb_result_count(result) ? &result->outcomes[job] : NULL;
}

const gb_output *gb_result_output(const gb_result *result, size_t job, const char *name)
{
    const gb_outcome *outcome = gb_result_outcome(result, job);
    for (size_t i = 0; outcome && i < outcome->output_count; i++)
        if (strcmp(outcome->outputs[i]->name, name) == 0)
            return outcome->outputs[i];
    return NULL;
}

void gb_result_free(gb_result *result)
{
    if (result)
        gb_arena_free(&result->arena);
    free(result);
}
