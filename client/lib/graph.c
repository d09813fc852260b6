/* The builder of graphs. It only takes dictation: the daemon, which knows the kernels, checks. */
#include "client/lib/graph.h"

#include <stdlib.h>

#include "base/text.h"
#include "client/lib/buffer.h"
#include "client/lib/client.h"
#include "descriptor/draft.h"
#include "descriptor/timing.h"

struct gb_graph {
    gb_arena arena;
    gb_draft draft;
    Pb__Graph wire;
    Pb__Graph__Node *latest;
    Pb__Graph__Node *open[GB_DEEPEST_REPEAT];
    unsigned depth;
    gb_error error; /* the first */
    gb_vec packed;  /* empty after a change */
};

gb_graph *gb_graph_new(const char *id)
{
    gb_graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return NULL;
    gb_draft_init(&graph->draft, &graph->arena);
    pb__graph__init(&graph->wire);
    graph->draft.kernel.graph = &graph->wire;
    gb_graph_set(graph, "id", id ? id : "graph");
    return graph;
}

void gb_graph_free(gb_graph *graph)
{
    if (graph) {
        gb_arena_free(&graph->arena);
        gb_vec_free(&graph->packed);
    }
    free(graph);
}

static bool refuse(gb_graph *graph, const char *reason)
{
    gb_error_format(&graph->error, GB_INVALID_ARGUMENT, false, "%s", reason);
    return false;
}

static bool can_take(gb_graph *graph, bool complete)
{
    if (!graph || graph->error.code != GB_OK)
        return false;
    gb_vec_clear(&graph->packed);
    return complete || refuse(graph, "the graph builder was given NULL");
}

static bool can_amend(gb_graph *graph, bool complete)
{
    return can_take(graph, complete) && (graph->latest || refuse(graph, "add a node first"));
}

static bool had_memory(gb_graph *graph, bool had)
{
    if (!had)
        (void)gb_out_of_memory(&graph->error);
    return had;
}

static bool set_text(gb_graph *graph, char **field, const char *text)
{
    char *copy = gb_arena_strdup(&graph->arena, text);
    *field = copy ? copy : *field;
    return had_memory(graph, copy);
}

/* Appends a new message to a repeated field. */
static void *append(gb_graph *graph, void *field, size_t *count,
                    const ProtobufCMessageDescriptor *type)
{
    void **list;
    memcpy(&list, field, sizeof list);
    list = gb_arena_grow(&graph->arena, list, *count, sizeof *list);
    void *message = gb_wire_new(&graph->arena, type);
    if (!list || !message) {
        had_memory(graph, false);
        return NULL;
    }
    memcpy(field, &list, sizeof list);
    return list[(*count)++] = message;
}

void gb_graph_set(gb_graph *graph, const char *key, const char *value)
{
    if (!can_take(graph, key && value))
        return;
    const char *criterion = gb_text_after(key, "placement.");
    if (criterion)
        gb_criteria_set(&graph->draft.criteria, &graph->arena, criterion, value, &graph->error);
    else
        gb_draft_set(&graph->draft, GB_TARGET_NONE, key, value, &graph->error);
}

void gb_graph_param(gb_graph *graph, const char *name, const char *declaration)
{
    if (!can_take(graph, name && declaration))
        return;
    const char *whole = gb_arena_printf(&graph->arena, "%s: %s", name, declaration);
    if (had_memory(graph, whole))
        gb_graph_set(graph, "param", whole);
}

void gb_graph_buffer(gb_graph *graph, const char *name, const char *declaration)
{
    Pb__Graph__Buffer *buffer = can_take(graph, name && declaration)
                                    ? append(graph, &graph->wire.buffers, &graph->wire.n_buffers,
                                             &pb__graph__buffer__descriptor)
                                    : NULL;
    if (buffer && set_text(graph, &buffer->name, name))
        set_text(graph, &buffer->declaration, declaration);
}

static bool add_node(gb_graph *graph, const char *op, const char *name, bool complete)
{
    if (!can_take(graph, name && complete))
        return false;
    Pb__Graph__Node *node = graph->latest =
        append(graph, &graph->wire.nodes, &graph->wire.n_nodes, &pb__graph__node__descriptor);
    if (!node)
        return false;
    node->op = gb_unconst(op);
    if (graph->depth)
        node->within = graph->open[graph->depth - 1]->name;
    return set_text(graph, &node->name, name);
}

void gb_graph_kernel(gb_graph *graph, const char *node, const char *kernel)
{
    if (add_node(graph, "kernel", node, kernel))
        set_text(graph, &graph->latest->kernel, kernel);
}

void gb_graph_write(gb_graph *graph, const char *node, const char *buffer)
{
    if (add_node(graph, "write", node, buffer))
        set_text(graph, &graph->latest->buffer, buffer);
}

void gb_graph_copy(gb_graph *graph, const char *node, const char *from, const char *to)
{
    if (add_node(graph, "copy", node, from && to) && set_text(graph, &graph->latest->from, from))
        set_text(graph, &graph->latest->to, to);
}

void gb_graph_read(gb_graph *graph, const char *node, const char *buffer)
{
    if (add_node(graph, "read", node, buffer))
        set_text(graph, &graph->latest->buffer, buffer);
}

void gb_graph_barrier(gb_graph *graph, const char *node)
{
    add_node(graph, "barrier", node, true);
}

void gb_graph_marker(gb_graph *graph, const char *node)
{
    add_node(graph, "marker", node, true);
}

void gb_graph_repeat(gb_graph *graph, const char *node, const char *count)
{
    if (!add_node(graph, "repeat", node, count) || !set_text(graph, &graph->latest->count, count))
        return;
    if (graph->depth < GB_DEEPEST_REPEAT)
        graph->open[graph->depth++] = graph->latest;
    else
        gb_error_format(&graph->error, GB_INVALID_ARGUMENT, false,
                        "node '%.80s': repeats nest at most %d deep", node, GB_DEEPEST_REPEAT);
}

void gb_graph_end_repeat(gb_graph *graph)
{
    if (can_take(graph, true) && (graph->depth || refuse(graph, "there is no repeat to end")))
        graph->latest = graph->open[--graph->depth];
}

void gb_graph_after(gb_graph *graph, const char *other)
{
    if (can_amend(graph, other))
        had_memory(graph, gb_arena_push_string(&graph->arena, &graph->latest->after,
                                               &graph->latest->n_after, other));
}

void gb_graph_swap(gb_graph *graph, const char *buffer, const char *other)
{
    if (!can_amend(graph, buffer && other))
        return;
    Pb__Graph__Node *node = graph->latest;
    had_memory(graph, gb_arena_push_string(&graph->arena, &node->swap, &node->n_swap, buffer) &&
                          gb_arena_push_string(&graph->arena, &node->swap, &node->n_swap, other));
}

void gb_graph_arg(gb_graph *graph, const char *name, const char *value)
{
    Pb__Graph__Setting *arg = can_amend(graph, name && value)
                                  ? append(graph, &graph->latest->args, &graph->latest->n_args,
                                           &pb__graph__setting__descriptor)
                                  : NULL;
    if (arg && set_text(graph, &arg->name, name))
        set_text(graph, &arg->value, value);
}

void gb_graph_size(gb_graph *graph, const char *key, const char *value)
{
    if (!can_amend(graph, key && value))
        return;
    Pb__LaunchSizes **sizes = &graph->latest->launch;
    *sizes = *sizes ? *sizes : gb_wire_new(&graph->arena, &pb__launch_sizes__descriptor);
    if (!had_memory(graph, *sizes))
        return;
    char **field = strcmp(key, "threads") == 0  ? &(*sizes)->threads
                   : strcmp(key, "group") == 0  ? &(*sizes)->group
                   : strcmp(key, "groups") == 0 ? &(*sizes)->groups
                                                : NULL;
    if (field)
        set_text(graph, field, value);
    else
        refuse(graph, "a node's sizes are threads, group and groups");
}

void gb_graph_data(gb_graph *graph, gb_arg array)
{
    bool sound =
        array.kind == GB_ARG_IN && array.storage == GB_BY_VALUE && array.rank <= GB_MAX_RANK;
    if (!can_amend(graph, !sound || array.value.data || !gb_arg_size(&array)) ||
        (!sound && !refuse(graph, "make a node's data with gb_in")))
        return;
    Pb__Argument *data = graph->latest->data =
        gb_wire_new(&graph->arena, &pb__argument__descriptor);
    if (!had_memory(graph, data))
        return;
    data->type = (Pb__Type)array.type;
    data->n_shape = array.rank;
    data->shape = gb_arena_copy(&graph->arena, array.shape, sizeof array.shape);
    data->value_case = PB__ARGUMENT__VALUE_DATA;
    data->data.len = gb_arg_size(&array);
    data->data.data = gb_arena_copy(&graph->arena, array.value.data, data->data.len);
    had_memory(graph, data->shape && data->data.data);
}

gb_status gb_graph_error(const gb_graph *graph, gb_error *err)
{
    if (!graph)
        return gb_out_of_memory(err);
    return graph->error.code == GB_OK ? GB_OK : gb_error_copy(err, &graph->error);
}

gb_status gb_graph_finish(gb_graph *graph, Pb__Kernel **kernel, gb_error *err)
{
    GB_TRY(gb_graph_error(graph, err));
    if (graph->depth)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the repeat '%.80s' has no end",
                       graph->open[graph->depth - 1]->name);
    *kernel = &graph->draft.kernel;
    return gb_draft_finish(&graph->draft, err);
}

gb_status gb_graph_pack(gb_graph *graph, gb_bytes *packed, gb_error *err)
{
    if (!graph || !graph->packed.size) {
        Pb__Kernel *kernel;
        GB_TRY(gb_graph_finish(graph, &kernel, err));
        gb_vec_clear(&graph->packed);
        uint8_t *room = gb_vec_extend(&graph->packed, pb__kernel__get_packed_size(kernel));
        if (!room)
            return gb_out_of_memory(err);
        pb__kernel__pack(kernel, room);
    }
    *packed = (gb_bytes){graph->packed.data, graph->packed.size};
    return GB_OK;
}

gb_status gb_run_graph(gb_client *client, gb_graph *graph, const gb_arg *args, size_t count,
                       gb_result **result, gb_error *err)
{
    gb_bytes definition;
    if (result)
        *result = NULL;
    GB_TRY(gb_graph_pack(graph, &definition, err));
    return gb_run_defined(client, definition, &(gb_job){NULL, args, count}, 1, NULL, result, err);
}

gb_status gb_add_graph(gb_client *client, gb_graph *graph, gb_error *err)
{
    Pb__AddKernelRequest add = PB__ADD_KERNEL_REQUEST__INIT;
    GB_TRY(gb_graph_finish(graph, &add.kernel, err));
    return gb_command(client, &GB_REQUEST(ADD_KERNEL, add_kernel, &add), err);
}
