#include "graph/bind.h"

#include <inttypes.h>

#include "graph/parser.h"

enum {
    /* How many of the latest free slots a buffer looks at, which keeps a run's binding linear. */
    SLOTS_TRIED = 32
};

#define LARGEST_RUN (UINT64_C(1) << 46)

bool gb_graph_is_override(const gb_graph_model *g, const char *name)
{
    return strchr(name, '.') && !gb_descriptor_param(g->descriptor, name);
}

gb_status gb_graph_override(const gb_graph_model *g, const gb_given *given, gb_graph_call *call,
                            gb_arena *arena, gb_error *err)
{
    size_t length = strcspn(given->name, ".");
    unsigned index = gb_graph_find(g, given->name, length);
    if (index == GB_NO_INDEX || g->nodes[index].op != GB_OP_KERNEL)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no kernel node '%.*s'", g->descriptor->id,
                       (int)GB_MIN(length, 80), given->name);
    const gb_node *node = &g->nodes[index];
    const gb_given *matched[GB_MAX_PARAMS];
    gb_given own = *given;
    own.name += length + 1;
    const gb_param *param = gb_descriptor_param(node->kernel, own.name);
    if (param && param->use != GB_USE_SCALAR)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%s is an array, and only a node's scalars can be set", given->name);
    if (gb_match(node->kernel, &own, 1, matched, err) != GB_OK || !param)
        return gb_node_blame(node, GB_INVALID_ARGUMENT, err);

    gb_override added = {index, (unsigned)(param - node->kernel->params), given->number};
    gb_override *all = gb_arena_grow(arena, call->overrides, call->override_count, sizeof *all);
    if (!all)
        return gb_out_of_memory(err);
    size_t at = call->override_count;
    for (size_t i = 0; i < call->override_count; i++)
        if (all[i].node == added.node && all[i].param == added.param)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s is given twice", given->name);
    for (; at && all[at - 1].node > index; at--)
        all[at] = all[at - 1];
    all[at] = added;
    call->overrides = all;
    call->override_count++;
    return GB_OK;
}

gb_status gb_graph_keep_shapes(const gb_graph_model *g, const gb_given *const *matched,
                               gb_graph_call *call, gb_arena *arena, gb_error *err)
{
    const gb_descriptor *d = g->descriptor;
    for (unsigned i = 0; i < d->param_count; i++) {
        if (!d->params[i].loose)
            continue;
        if (!call->layouts &&
            !(call->layouts = gb_arena_zeroed(arena, d->param_count, sizeof *call->layouts)))
            return gb_out_of_memory(err);
        call->layouts[i].rank = GB_MIN(matched[i]->rank, GB_MAX_RANK);
        for (size_t k = 0; k < call->layouts[i].rank; k++)
            call->layouts[i].shape[k] = matched[i]->shape[k];
    }
    return GB_OK;
}

bool gb_graph_calls_agree(const gb_graph_model *g, const gb_graph_call *a, const gb_graph_call *b)
{
    bool same = a->override_count == b->override_count;
    for (size_t i = 0; same && i < a->override_count; i++) {
        const gb_override *x = &a->overrides[i];
        const gb_override *y = &b->overrides[i];
        same = x->node == y->node && x->param == y->param && x->number.type == y->number.type &&
               x->number.natural == y->number.natural;
    }
    for (unsigned i = 0; same && a->layouts && i < g->descriptor->param_count; i++)
        same = a->layouts[i].rank == b->layouts[i].rank &&
               memcmp(a->layouts[i].shape, b->layouts[i].shape, sizeof a->layouts[i].shape) == 0;
    return same;
}

typedef struct binder {
    const gb_graph_model *graph;
    const gb_binding *binding;
    const gb_graph_call *call;
    size_t next_override;
    gb_arena *arena;
    gb_graph_run *run;
    gb_error *err;
} binder;

static gb_status layout_of(const binder *b, const gb_graph_array *buffer, gb_layout *layout)
{
    layout->rank = buffer->rank;
    if (!buffer->rank && buffer->stored_as && buffer->first_use)
        *layout = b->call->layouts[buffer->param];
    for (unsigned i = 0; i < buffer->rank; i++) {
        int64_t size;
        GB_TRY(gb_expr_eval(&buffer->shape[i], b->binding->variables, &size, b->err));
        if (size < 0)
            return gb_fail(b->err, GB_INVALID_ARGUMENT, "'%s' needs '%s' to be 0 or more",
                           buffer->name, buffer->shape[i].text);
        layout->shape[i] = (uint64_t)size;
    }
    return GB_OK;
}

static gb_status size_buffers(const binder *b)
{
    for (unsigned i = 0; i < b->graph->buffer_count; i++) {
        const gb_graph_array *buffer = &b->graph->buffers[i];
        gb_layout layout;
        GB_TRY(layout_of(b, buffer, &layout));
        b->run->buffers[i].size = gb_multiply_saturating(
            gb_shape_elements(layout.shape, layout.rank), gb_type_size(buffer->type));
    }
    return GB_OK;
}

static bool is_nodes_own(const gb_graph_array *buffer)
{
    return !buffer->name && !buffer->stored_as;
}

static gb_status give_array(const binder *b, const gb_param *param, unsigned index,
                            gb_layout *layout, gb_given *given)
{
    GB_TRY(layout_of(b, &b->graph->buffers[index], layout));
    if (param->rank == 1) {
        layout->shape[0] = gb_shape_elements(layout->shape, layout->rank);
        layout->rank = 1;
    }
    given->kind = gb_param_is_input(param) ? GB_GIVEN_DATA : GB_GIVEN_ROOM;
    given->type = b->graph->buffers[index].type;
    given->rank = layout->rank;
    given->shape = layout->shape;
    given->size = b->run->buffers[index].size;
    return GB_OK;
}

static gb_status give_scalar(const binder *b, const gb_node_arg *arg, gb_number *number)
{
    if (arg->from == GB_FROM_EXPRESSION) {
        number->type = GB_I64;
        return gb_expr_eval(arg->expression, b->binding->variables, &number->integer, b->err);
    }
    *number = arg->from == GB_FROM_NUMBER
                  ? arg->number
                  : gb_number_load(b->graph->descriptor->params[arg->index].type,
                                   &b->binding->words[arg->index]);
    return GB_OK;
}

static gb_status give_arguments(binder *b, unsigned index, gb_given *given, gb_layout *layouts,
                                size_t *count)
{
    const gb_node *node = &b->graph->nodes[index];
    const gb_graph_call *call = b->call;
    uint64_t overridden = 0;
    for (;
         b->next_override < call->override_count && call->overrides[b->next_override].node == index;
         b->next_override++) {
        const gb_override *override = &call->overrides[b->next_override];
        given[(*count)++] = (gb_given){.name = node->kernel->params[override->param].name,
                                       .number = override->number};
        overridden |= gb_bit(override->param);
    }
    for (unsigned i = 0; i < node->kernel->param_count; i++) {
        const gb_param *param = &node->kernel->params[i];
        const gb_node_arg *arg = &node->args[i];
        bool is_array = arg->from == GB_FROM_BUFFER;
        if (!arg->from || (overridden & gb_bit(i)) ||
            (is_array && is_nodes_own(&b->graph->buffers[arg->index])))
            continue;
        gb_given *next = &given[(*count)++];
        *next = (gb_given){.name = param->name};
        GB_TRY(is_array ? give_array(b, param, arg->index, &layouts[i], next)
                        : give_scalar(b, arg, &next->number));
    }
    return GB_OK;
}

static gb_status bind_kernel(binder *b, unsigned index)
{
    const gb_node *node = &b->graph->nodes[index];
    const gb_descriptor *kernel = node->kernel;
    gb_binding *binding = &b->run->nodes[index].binding;
    binding->words = gb_arena_alloc(b->arena, (kernel->param_count + kernel->scope.count) * 8);
    if (!binding->words)
        return gb_out_of_memory(b->err);
    binding->variables = (int64_t *)binding->words + kernel->param_count;

    gb_given given[GB_MAX_PARAMS];
    gb_layout layouts[GB_MAX_PARAMS];
    const gb_given *matched[GB_MAX_PARAMS];
    size_t count = 0;
    GB_TRY(give_arguments(b, index, given, layouts, &count));
    GB_TRY(gb_bind(kernel, given, count, matched, binding, b->err));
    for (unsigned i = 0; i < kernel->param_count; i++)
        if (node->args[i].from == GB_FROM_BUFFER)
            b->run->buffers[node->args[i].index].size = binding->words[i];
    gb_resizing resizing = {node->sizes, b->binding->variables};
    return gb_check_launches(kernel, binding, node->sizes ? &resizing : NULL, b->err);
}

static gb_status bind_node(binder *b, unsigned index)
{
    const gb_graph_model *g = b->graph;
    const gb_node *node = &g->nodes[index];
    const gb_bound_buffer *buffers = b->run->buffers;
    if (node->op == GB_OP_KERNEL)
        return bind_kernel(b, index);
    if (node->from != GB_NO_INDEX && node->to != GB_NO_INDEX &&
        buffers[node->from].size != buffers[node->to].size)
        return gb_fail(b->err, GB_INVALID_ARGUMENT,
                       "'%s' has %" PRIu64 " bytes, but '%s' has %" PRIu64,
                       g->buffers[node->from].name, buffers[node->from].size,
                       g->buffers[node->to].name, buffers[node->to].size);
    int64_t turns = 0;
    if (node->op == GB_OP_REPEAT)
        GB_TRY(gb_expr_eval(&node->count, b->binding->variables, &turns, b->err));
    b->run->nodes[index].turns = (uint64_t)turns;
    return turns < 0 ? gb_fail(b->err, GB_INVALID_ARGUMENT, "its count is %" PRId64, turns) : GB_OK;
}

static void count_elements(const binder *b, const gb_node *node)
{
    const gb_graph_model *g = b->graph;
    uint64_t elements = 0;
    for (unsigned i = 0; node->op != GB_OP_REPEAT && i < node->touch_count; i++)
        elements += b->run->buffers[node->touches[i].buffer].size /
                    gb_type_size(g->buffers[node->touches[i].buffer].type);
    for (; node->depth; node = &g->nodes[node->within])
        elements = gb_multiply_saturating(elements, b->run->nodes[node->within].turns);
    b->run->elements = GB_MIN(gb_add_saturating(b->run->elements, elements), LARGEST_RUN);
}

typedef struct slots {
    gb_clock *last_uses;
    unsigned *free;
    unsigned free_count;
} slots;

static bool is_over(const gb_clock *uses, const gb_clock *done)
{
    bool over = true;
    for (unsigned i = 0; i < GB_BRANCHES; i++)
        over &= uses->at[i] <= done->at[i];
    return over;
}

static unsigned take_slot(gb_graph_run *run, slots *s, const gb_node *node, uint64_t size)
{
    unsigned *best = NULL;
    for (unsigned i = s->free_count; i > 0 && i + SLOTS_TRIED > s->free_count; i--) {
        unsigned *slot = &s->free[i - 1];
        if (run->slot_sizes[*slot] >= size && is_over(&s->last_uses[*slot], &node->done) &&
            (!best || run->slot_sizes[*slot] < run->slot_sizes[*best]))
            best = slot;
    }
    if (best) {
        unsigned taken = *best;
        *best = s->free[--s->free_count];
        return taken;
    }
    run->working_bytes = gb_add_saturating(run->working_bytes, size);
    run->slot_sizes[run->slot_count] = size;
    return run->slot_count++;
}

static gb_status assign_slots(const binder *b)
{
    const gb_graph_model *g = b->graph;
    gb_graph_run *run = b->run;
    slots s = {gb_arena_zeroed(b->arena, g->buffer_count, sizeof *s.last_uses),
               gb_arena_zeroed(b->arena, g->buffer_count, sizeof *s.free), 0};
    unsigned char *states = gb_arena_zeroed(b->arena, g->buffer_count, 1);
    enum {
        UNBORN,
        ALIVE,
        DEAD
    };
    if (!s.last_uses || !s.free || !states)
        return gb_out_of_memory(b->err);
    for (unsigned i = 0; i < gb_graph_root(g)->body.count; i++) {
        const gb_node *node = &g->nodes[gb_graph_root(g)->body.items[i]];
        for (unsigned t = 0; t < node->touch_count; t++) {
            unsigned index = node->touches[t].buffer;
            if (g->buffers[index].stored_as)
                continue;
            if (states[index] == UNBORN)
                run->buffers[index].slot = take_slot(run, &s, node, run->buffers[index].size);
            states[index] = ALIVE;
            s.last_uses[run->buffers[index].slot].at[node->branch] = node->position;
        }
        /* Which slot a swapped buffer ends up in depends on the count, so neither is freed. */
        for (unsigned t = 0; t < node->touch_count; t++) {
            unsigned index = node->touches[t].buffer;
            if (states[index] == ALIVE && g->buffers[index].last_use == node->position &&
                !g->buffers[index].swapped) {
                states[index] = DEAD;
                s.free[s.free_count++] = run->buffers[index].slot;
            }
        }
    }
    if (run->working_bytes > LARGEST_RUN)
        return gb_fail(b->err, GB_INVALID_ARGUMENT, "its buffers would be larger than 64 TiB");
    return GB_OK;
}

gb_status gb_graph_bind(const gb_graph_model *g, const gb_binding *binding,
                        const gb_graph_call *call, gb_arena *arena, gb_graph_run *run,
                        gb_error *err)
{
    binder b = {g, binding, call, 0, arena, run, err};
    *run = (gb_graph_run){
        .buffers = gb_arena_zeroed(arena, g->buffer_count, sizeof *run->buffers),
        .nodes = gb_arena_zeroed(arena, g->node_count, sizeof *run->nodes),
        .slot_sizes = gb_arena_zeroed(arena, g->buffer_count, sizeof *run->slot_sizes),
    };
    if (!run->buffers || !run->nodes || !run->slot_sizes)
        return gb_out_of_memory(err);
    GB_TRY(size_buffers(&b));
    for (unsigned i = 0; i < g->node_count; i++) {
        GB_TRY(gb_node_blame(&g->nodes[i], bind_node(&b, i), err));
        count_elements(&b, &g->nodes[i]);
    }
    return assign_slots(&b);
}
