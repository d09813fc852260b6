/* A Graph message into nodes, buffers and a descriptor. */
#include <stdlib.h>

#include "base/text.h"
#include "graph/parser.h"

const char *gb_op_name(gb_op op)
{
    static const char *const NAMES[GB_OPS] = {"kernel",  "write",  "copy",  "read",
                                              "barrier", "marker", "repeat"};
    return NAMES[op];
}

bool gb_indices_add(gb_indices *list, gb_arena *arena, unsigned index)
{
    unsigned *items = gb_arena_grow(arena, list->items, list->count, sizeof *items);
    if (!items)
        return false;
    items[list->count++] = index;
    list->items = items;
    return true;
}

gb_status gb_node_blame(const gb_node *node, gb_status status, gb_error *err)
{
    if (status != GB_OK)
        gb_error_prefix(err, "node '%s'", node->name);
    return status;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const gb_name *)a)->name, ((const gb_name *)b)->name);
}

static gb_status sort_names(gb_name *names, size_t count, const char *what, gb_error *err)
{
    qsort(names, count, sizeof *names, by_name);
    for (size_t i = 0; i < count; i++) {
        const char *name = names[i].name;
        if (!gb_is_name_start(*name) || strchr(name, '.') || gb_check_id(what, name, NULL))
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "'%.80s' cannot name a %s: it takes a letter, then up to 62 letters, "
                           "digits, '-' and '_'",
                           name, what);
        if (i && strcmp(name, names[i - 1].name) == 0)
            return gb_fail(err, GB_INVALID_ARGUMENT, "two %ss are called '%s'", what, name);
    }
    return GB_OK;
}

static gb_status look_up(const gb_name *names, size_t count, const char *what, const char *name,
                         unsigned *index, gb_error *err)
{
    const gb_name *found = bsearch(&(gb_name){name, 0}, names, count, sizeof *names, by_name);
    *index = found ? found->index : GB_NO_INDEX;
    if (found)
        return GB_OK;
    if (!*name)
        return gb_fail(err, GB_INVALID_ARGUMENT, "it needs a %s", what);
    gb_suggestion suggestion = {.typed = name};
    for (size_t i = 0; err && i < count; i++)
        gb_suggestion_offer(&suggestion, names[i].name);
    gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "there is no %s '%.80s'", what, name);
    gb_suggestion_append(&suggestion, err);
    return status;
}

unsigned gb_graph_find(const gb_graph_model *graph, const char *name, size_t length)
{
    char whole[GB_LONGEST_ID + 2];
    unsigned index;
    gb_text_copy(whole, GB_MIN(length + 1, sizeof whole), name);
    look_up(graph->node_names, graph->node_count, "node", whole, &index, NULL);
    return index;
}

static gb_status node_named(const gb_graph_parser *p, const char *name, unsigned *index)
{
    return look_up(p->graph->node_names, p->graph->node_count, "node", name, index, p->err);
}

gb_status gb_graph_buffer_named(const gb_graph_parser *p, const char *name, unsigned *index)
{
    return look_up(p->buffer_names, p->wire->n_buffers, "buffer", name, index, p->err);
}

gb_graph_array *gb_graph_buffer_add(gb_graph_parser *p, unsigned *index)
{
    gb_graph_model *g = p->graph;
    if (g->buffer_count == GB_MOST_GRAPH_BUFFERS) {
        gb_error_format(p->err, GB_INVALID_ARGUMENT, false,
                        "a graph has at most %d buffers and scratch arrays", GB_MOST_GRAPH_BUFFERS);
        return NULL;
    }
    gb_graph_array *all = gb_arena_grow(p->arena, g->buffers, g->buffer_count, sizeof *all);
    if (!all) {
        (void)gb_out_of_memory(p->err);
        return NULL;
    }
    g->buffers = all;
    *index = g->buffer_count++;
    return &all[*index];
}

static gb_status parse_buffer(gb_graph_parser *p, const char *text, gb_graph_array *buffer)
{
    text = gb_text_skip_blanks(text);
    if ((buffer->stored_as = gb_text_after(text, "buffer:")))
        return gb_check_id("buffer name", buffer->stored_as, p->err);
    gb_param array = {.use = GB_USE_INOUT};
    GB_TRY(gb_array_parse(&p->descriptor->scope, text, &array, p->err));
    if (array.loose && !array.default_buffer)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "only a named buffer can have any shape");
    buffer->type = array.type;
    buffer->stored_as = array.default_buffer;
    if (array.loose)
        return GB_OK;
    buffer->rank = array.rank;
    buffer->shape = gb_arena_copy(p->arena, array.shape, array.rank * sizeof *array.shape);
    buffer->declaration = gb_arena_strndup(p->arena, text, strcspn(text, "]") + 1);
    return buffer->shape && buffer->declaration ? GB_OK : gb_out_of_memory(p->err);
}

static gb_status parse_buffers(gb_graph_parser *p)
{
    p->buffer_names = gb_arena_zeroed(p->arena, p->wire->n_buffers, sizeof(gb_name));
    if (!p->buffer_names)
        return gb_out_of_memory(p->err);
    for (size_t i = 0; i < p->wire->n_buffers; i++) {
        gb_graph_array *buffer = gb_graph_buffer_add(p, &p->buffer_names[i].index);
        if (!buffer)
            return p->err->code;
        buffer->name = p->buffer_names[i].name = p->wire->buffers[i]->name;
        gb_status status = parse_buffer(p, p->wire->buffers[i]->declaration, buffer);
        if (status != GB_OK) {
            gb_error_prefix(p->err, "buffer '%.80s'", buffer->name);
            return status;
        }
    }
    return sort_names(p->buffer_names, p->wire->n_buffers, "buffer", p->err);
}

gb_status gb_graph_touch(gb_graph_parser *p, gb_node *node, gb_touch touch)
{
    p->graph->buffers[touch.buffer].writers += touch.writes;
    for (; node != gb_graph_root(p->graph); node = &p->graph->nodes[node->within]) {
        gb_touch *all = gb_arena_grow(p->arena, node->touches, node->touch_count, sizeof *all);
        if (!all)
            return gb_out_of_memory(p->err);
        all[node->touch_count++] = touch;
        node->touches = all;
    }
    return GB_OK;
}

static gb_status parse_op(const char *name, gb_op *op, gb_error *err)
{
    gb_suggestion suggestion = {.typed = name};
    for (*op = 0; *op < GB_OPS; (*op)++) {
        if (strcmp(name, gb_op_name(*op)) == 0)
            return GB_OK;
        gb_suggestion_offer(&suggestion, gb_op_name(*op));
    }
    gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "there is no op '%.40s'", name);
    if (!gb_suggestion_append(&suggestion, err))
        gb_error_append(err, "; there are kernel, write, copy, read, barrier, marker and repeat");
    return status;
}

static gb_status check_fields(gb_op op, const Pb__Graph__Node *wire, gb_error *err)
{
    const struct {
        const char *name;
        bool given, allowed;
    } fields[] = {
        {"kernel", *wire->kernel, op == GB_OP_KERNEL},
        {"args", wire->n_args, op == GB_OP_KERNEL},
        {"launch sizes", wire->launch, op == GB_OP_KERNEL},
        {"buffer", *wire->buffer, op == GB_OP_WRITE || op == GB_OP_READ},
        {"data", wire->data, op == GB_OP_WRITE},
        {"from or to", *wire->from || *wire->to, op == GB_OP_COPY},
        {"count", *wire->count, op == GB_OP_REPEAT},
        {"swap", wire->n_swap, op == GB_OP_REPEAT},
    };
    for (size_t i = 0; i < GB_COUNT(fields); i++)
        if (fields[i].given && !fields[i].allowed)
            return gb_fail(err, GB_INVALID_ARGUMENT, "a %s takes no %s", gb_op_name(op),
                           fields[i].name);
    return GB_OK;
}

static gb_status nest(gb_graph_parser *p, unsigned index, const char *within)
{
    gb_node *nodes = p->graph->nodes;
    gb_node *node = &nodes[index];
    node->within = p->graph->node_count;
    if (*within) {
        GB_TRY(node_named(p, within, &node->within));
        if (node->within >= index || nodes[node->within].op != GB_OP_REPEAT)
            return gb_fail(p->err, GB_INVALID_ARGUMENT, "'%s' is no earlier repeat", within);
        node->depth = nodes[node->within].depth + 1;
    }
    if (node->op == GB_OP_REPEAT && node->depth == GB_DEEPEST_REPEAT)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "repeats nest at most %d deep",
                       GB_DEEPEST_REPEAT);
    if (node->op == GB_OP_READ && node->depth)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "a read cannot be repeated; put it after '%s'",
                       within);
    return gb_indices_add(&nodes[node->within].body, p->arena, index) ? GB_OK
                                                                      : gb_out_of_memory(p->err);
}

static gb_status parse_pair(gb_graph_parser *p, gb_node *node, const char *from, const char *to)
{
    bool swaps = node->op == GB_OP_REPEAT;
    GB_TRY(gb_graph_buffer_named(p, from, &node->from));
    GB_TRY(gb_graph_buffer_named(p, to, &node->to));
    if (node->from == node->to)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "it names '%s' twice", from);
    gb_graph_array *a = &p->graph->buffers[node->from];
    gb_graph_array *b = &p->graph->buffers[node->to];
    a->swapped |= swaps;
    b->swapped |= swaps;
    a->type = a->type ? a->type : b->type;
    b->type = b->type ? b->type : a->type;
    GB_TRY(gb_graph_touch(p, node, (gb_touch){node->from, true, swaps}));
    return gb_graph_touch(p, node, (gb_touch){node->to, swaps, true});
}

static gb_status parse_repeat(gb_graph_parser *p, gb_node *node, const Pb__Graph__Node *wire)
{
    const char *count = wire->count;
    if (!*count)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "a repeat needs a count");
    GB_TRY(gb_expr_parse(&p->descriptor->scope, &count, &node->count, p->err));
    GB_TRY(gb_expr_expect_end(count, p->err));
    if (wire->n_swap && wire->n_swap != 2)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "a swap takes two buffers");
    return wire->n_swap ? parse_pair(p, node, wire->swap[0], wire->swap[1]) : GB_OK;
}

static gb_status parse_node(gb_graph_parser *p, unsigned index)
{
    const Pb__Graph__Node *wire = p->wire->nodes[index];
    gb_node *node = &p->graph->nodes[index];
    GB_TRY(parse_op(wire->op, &node->op, p->err));
    GB_TRY(check_fields(node->op, wire, p->err));
    GB_TRY(nest(p, index, wire->within));
    switch (node->op) {
    case GB_OP_KERNEL:
        return gb_node_link(p, node, wire);
    case GB_OP_WRITE:
        GB_TRY(gb_graph_buffer_named(p, wire->buffer, &node->to));
        return gb_graph_touch(p, node, (gb_touch){node->to, false, true});
    case GB_OP_READ:
        GB_TRY(gb_graph_buffer_named(p, wire->buffer, &node->from));
        return gb_graph_touch(p, node, (gb_touch){node->from, true, false});
    case GB_OP_COPY:
        return parse_pair(p, node, wire->from, wire->to);
    case GB_OP_REPEAT:
        return parse_repeat(p, node, wire);
    default:
        return GB_OK;
    }
}

/* An edge into or out of a repeat is an edge of that whole repeat. */
static gb_status add_edges(gb_graph_parser *p, unsigned index)
{
    const Pb__Graph__Node *wire = p->wire->nodes[index];
    gb_node *nodes = p->graph->nodes;
    for (size_t i = 0; i < wire->n_after; i++) {
        unsigned later = index;
        unsigned earlier;
        GB_TRY(node_named(p, wire->after[i], &earlier));
        while (nodes[later].within != nodes[earlier].within) {
            unsigned *deeper = nodes[later].depth >= nodes[earlier].depth ? &later : &earlier;
            *deeper = nodes[*deeper].within;
        }
        if (!gb_indices_add(&nodes[later].after, p->arena, earlier))
            return gb_out_of_memory(p->err);
    }
    return GB_OK;
}

static gb_status parse_nodes(gb_graph_parser *p)
{
    gb_graph_model *g = p->graph;
    size_t count = p->wire->n_nodes;
    if (!count)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "the graph is empty: it has no nodes");
    if (count > GB_MOST_NODES)
        return gb_fail(p->err, GB_INVALID_ARGUMENT,
                       "the graph has %zu nodes, over the limit of %d, from '%.80s' on", count,
                       GB_MOST_NODES, p->wire->nodes[GB_MOST_NODES]->name);
    g->node_count = (unsigned)count;
    g->nodes = gb_arena_zeroed(p->arena, count + 1, sizeof *g->nodes);
    g->node_names = gb_arena_zeroed(p->arena, count, sizeof *g->node_names);
    if (!g->nodes || !g->node_names)
        return gb_out_of_memory(p->err);
    g->nodes[count].op = GB_OP_REPEAT;
    for (unsigned i = 0; i < count; i++) {
        g->nodes[i].from = g->nodes[i].to = GB_NO_INDEX;
        g->nodes[i].name = p->wire->nodes[i]->name;
        g->node_names[i] = (gb_name){g->nodes[i].name, i};
    }
    GB_TRY(sort_names(g->node_names, count, "node", p->err));
    for (unsigned i = 0; i < count; i++)
        GB_TRY(gb_node_blame(&g->nodes[i], parse_node(p, i), p->err));
    for (unsigned i = 0; i < count; i++)
        GB_TRY(gb_node_blame(&g->nodes[i], add_edges(p, i), p->err));
    return GB_OK;
}

static gb_status declare(gb_graph_parser *p, const char *declaration, unsigned *index)
{
    if (p->params.count == GB_MAX_PARAMS)
        return gb_fail(p->err, GB_INVALID_ARGUMENT,
                       "a graph has at most %d parameters, writes, reads and named buffers",
                       GB_MAX_PARAMS);
    *index = p->params.count;
    return declaration ? gb_params_add(&p->params, &p->descriptor->scope, declaration, p->err)
                       : gb_out_of_memory(p->err);
}

static gb_status declare_transfer(gb_graph_parser *p, gb_node *node, const Pb__Argument *data)
{
    bool reads = node->op == GB_OP_READ;
    const gb_graph_array *buffer = &p->graph->buffers[reads ? node->from : node->to];
    if (!buffer->declaration)
        return gb_fail(p->err, GB_INVALID_ARGUMENT,
                       "it needs the shape of '%s'; declare that as \"TYPE[SHAPE] = buffer:%s\"",
                       buffer->name, buffer->stored_as);
    if (data && ((gb_type)data->type != buffer->type || data->n_shape > GB_MAX_RANK ||
                 data->value_case != PB__ARGUMENT__VALUE_DATA))
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "its data is no array for '%s', which is %s",
                       buffer->name, buffer->declaration);
    GB_TRY(declare(p,
                   gb_arena_printf(p->arena, "%s: %s %s%s", node->name, reads ? "out" : "in",
                                   buffer->declaration,
                                   reads  ? " = uninit"
                                   : data ? " = data"
                                          : ""),
                   &node->param));
    p->graph->data[node->param] = data;
    return GB_OK;
}

/* One that is wholly replaced before anything reads it is a plain output, and safe to retry. */
static const char *use_of(const gb_graph_model *g, unsigned index)
{
    const gb_node *first = &g->nodes[gb_graph_root(g)->body.items[g->buffers[index].first_use - 1]];
    bool is_read = first->op == GB_OP_REPEAT;
    for (unsigned i = 0; i < first->touch_count; i++)
        is_read |= first->touches[i].buffer == index && first->touches[i].reads;
    return !g->buffers[index].writers ? "in" : is_read ? "inout" : "out";
}

static gb_status declare_named(gb_graph_parser *p, unsigned index)
{
    gb_graph_array *buffer = &p->graph->buffers[index];
    const char *name = buffer->name ? buffer->name : buffer->stored_as;
    if (!buffer->type)
        return gb_fail(p->err, GB_INVALID_ARGUMENT,
                       "nothing tells the type of '%s'; declare it as \"TYPE[*] = buffer:%s\"",
                       name, buffer->stored_as);
    return declare(p,
                   gb_arena_printf(p->arena, "%s.%s: %s %s%s = buffer:%s",
                                   buffer->name ? "buffer" : "default", name,
                                   use_of(p->graph, index),
                                   buffer->rank ? buffer->declaration : gb_type_name(buffer->type),
                                   buffer->rank ? "" : "[*]", buffer->stored_as),
                   &buffer->param);
}

static gb_status declare_arrays(gb_graph_parser *p)
{
    gb_graph_model *g = p->graph;
    for (unsigned i = 0; i < g->node_count; i++) {
        gb_node *node = &g->nodes[i];
        if (node->op == GB_OP_WRITE || node->op == GB_OP_READ)
            GB_TRY(gb_node_blame(node, declare_transfer(p, node, p->wire->nodes[i]->data), p->err));
    }
    for (unsigned i = 0; i < g->buffer_count; i++)
        if (g->buffers[i].stored_as && g->buffers[i].first_use)
            GB_TRY(declare_named(p, i));
    return GB_OK;
}

gb_status gb_graph_parse(const Pb__Kernel *wire, gb_find_kernel_fn *find, gb_arena *arena,
                         gb_descriptor *d, gb_graph_model *graph, gb_error *err)
{
    gb_graph_parser p = {wire->graph, find, arena, d, .graph = graph, .err = err};
    *graph = (gb_graph_model){.descriptor = d, .fuses = true};
    if (wire->n_args || wire->n_implementations || wire->launch)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "a graph has no args, implementations or launch sizes of its own");
    GB_TRY(gb_descriptor_begin(wire, arena, d, &p.params, err));
    GB_TRY(parse_buffers(&p));
    GB_TRY(parse_nodes(&p));
    GB_TRY(gb_graph_order(&p));
    gb_graph_branch(graph);
    GB_TRY(gb_graph_check_reads(&p));
    GB_TRY(declare_arrays(&p));
    GB_TRY(gb_descriptor_finish(wire, d, p.params, err));
    for (unsigned i = 0; i < graph->part_count && !wire->timeout_us; i++)
        d->timeout = GB_MAX(d->timeout, graph->parts[i]->timeout);
    return gb_graph_check_shapes(&p);
}
