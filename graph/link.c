/* Ties a kernel node to its kernel: each parameter to a buffer, a value or nothing. */
#include "base/text.h"
#include "graph/parser.h"

static bool add_names(gb_arena *arena, gb_names *to, const gb_names *more)
{
    bool added = true;
    for (size_t i = 0; added && i < more->count; i++)
        added = gb_arena_push_string(arena, &to->items, &to->count, more->items[i]);
    return added;
}

static bool has_varying_group(const gb_sizes *sizes)
{
    return sizes->group.rank && !gb_fixed_group(sizes, (uint64_t[3]){0});
}

/* The graph may run only where each of its kernels may. */
static gb_status adopt_part(gb_graph_parser *p, const gb_descriptor *kernel)
{
    gb_criteria *criteria = &p->descriptor->criteria;
    gb_criteria all = {0};
    if (!add_names(p->arena, &all.require, &criteria->require) ||
        !add_names(p->arena, &all.require, &kernel->criteria.require) ||
        !add_names(p->arena, &all.exclude, &criteria->exclude) ||
        !add_names(p->arena, &all.exclude, &kernel->criteria.exclude))
        return gb_out_of_memory(p->err);
    criteria->require = all.require;
    criteria->exclude = all.exclude;
    if (!criteria->fallback && kernel->criteria.fallback == GB_CHOICE_NO)
        criteria->fallback = GB_CHOICE_NO;
    p->descriptor->prints |= kernel->prints;
    for (gb_target target = GB_TARGET_CUDA; target < GB_TARGETS; target++)
        if (kernel->implementations[target])
            p->graph->fuses &= !has_varying_group(&kernel->implementations[target]->sizes);
    p->graph->parts[p->graph->part_count++] = kernel;
    return GB_OK;
}

static gb_status find_part(gb_graph_parser *p, gb_node *node, const char *id)
{
    const gb_graph_model *g = p->graph;
    if (!*id)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "it needs a kernel");
    if (!(node->kernel = p->find(id, p->err)))
        return p->err->code;
    for (node->part = 0; node->part < g->part_count; node->part++)
        if (g->parts[node->part] == node->kernel)
            return GB_OK;
    if (g->part_count == GB_MOST_PARTS)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "a graph uses at most %d different kernels",
                       GB_MOST_PARTS);
    return adopt_part(p, node->kernel);
}

static gb_status link_scalar(gb_graph_parser *p, const gb_param *param, const char *value,
                             gb_node_arg *arg)
{
    if (gb_number_parse(value, &arg->number)) {
        arg->from = GB_FROM_NUMBER;
        if (!gb_number_store(arg->number, param->type, &(uint64_t){0}))
            return gb_fail(p->err, GB_INVALID_ARGUMENT, "%s does not fit the type %s", value,
                           gb_type_name(param->type));
        return GB_OK;
    }
    for (unsigned i = 0; i < p->params.count; i++) {
        if (strcmp(p->params.items[i].name, value) == 0) {
            *arg = (gb_node_arg){GB_FROM_PARAM, .index = i};
            return GB_OK;
        }
    }
    gb_expr *expression = gb_arena_alloc(p->arena, sizeof *expression);
    if (!expression)
        return gb_out_of_memory(p->err);
    *arg = (gb_node_arg){GB_FROM_EXPRESSION, .expression = expression};
    GB_TRY(gb_expr_parse(&p->descriptor->scope, &value, expression, p->err));
    return gb_expr_expect_end(value, p->err);
}

static gb_status link_array(gb_graph_parser *p, const gb_param *param, const char *value,
                            gb_node_arg *arg)
{
    arg->from = GB_FROM_BUFFER;
    GB_TRY(gb_graph_buffer_named(p, value, &arg->index));
    gb_graph_array *buffer = &p->graph->buffers[arg->index];
    buffer->type = buffer->type ? buffer->type : param->type;
    if (buffer->type != param->type)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "it takes type %s, but '%s' has type %s",
                       gb_type_name(param->type), value, gb_type_name(buffer->type));
    return GB_OK;
}

static gb_status link_setting(gb_graph_parser *p, gb_node *node, const Pb__Graph__Setting *setting)
{
    const gb_descriptor *kernel = node->kernel;
    const gb_param *param = gb_descriptor_param(kernel, setting->name);
    if (!param || param->formula.text || param->use > GB_USE_INOUT) {
        /* Matching has the words for what is wrong. */
        const gb_given *matched[GB_MAX_PARAMS];
        return gb_match(kernel, &(gb_given){.name = setting->name}, 1, matched, p->err);
    }
    gb_node_arg *arg = &node->args[param - kernel->params];
    gb_status status = arg->from ? gb_fail(p->err, GB_INVALID_ARGUMENT, "it is given twice")
                       : param->use == GB_USE_SCALAR ? link_scalar(p, param, setting->value, arg)
                                                     : link_array(p, param, setting->value, arg);
    if (status != GB_OK)
        gb_error_prefix(p->err, "%s", param->name);
    return status;
}

/* Gives an array that the node leaves out its default buffer, or memory of the node's own. */
static gb_status supply(gb_graph_parser *p, const gb_param *param, gb_node_arg *arg)
{
    if (!param->default_buffer && (gb_param_is_input(param) || param->loose))
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "the argument %s is missing (%s)", param->name,
                       param->declaration);
    arg->from = GB_FROM_BUFFER;
    for (arg->index = 0; param->default_buffer && arg->index < p->graph->buffer_count;
         arg->index++) {
        const char *stored_as = p->graph->buffers[arg->index].stored_as;
        if (stored_as && strcmp(stored_as, param->default_buffer) == 0 &&
            p->graph->buffers[arg->index].type == param->type)
            return GB_OK;
    }
    gb_graph_array *buffer = gb_graph_buffer_add(p, &arg->index);
    if (!buffer)
        return p->err->code;
    *buffer = (gb_graph_array){.type = param->type, .stored_as = param->default_buffer};
    return GB_OK;
}

static gb_status touch_arrays(gb_graph_parser *p, gb_node *node)
{
    const gb_param *params = node->kernel->params;
    for (unsigned i = 0; i < node->kernel->param_count; i++) {
        gb_node_arg *arg = &node->args[i];
        if (params[i].passing == GB_PASS_BYTES)
            return gb_fail(p->err, GB_INVALID_ARGUMENT,
                           "a graph cannot pass an array by value, as %s is; declare it a struct",
                           params[i].name);
        if (!gb_param_has_memory(&params[i]))
            continue;
        if (!arg->from)
            GB_TRY(supply(p, &params[i], arg));
        gb_touch touch = {arg->index, gb_param_is_input(&params[i]),
                          gb_param_is_written(&params[i])};
        for (unsigned k = 0; k < node->touch_count; k++)
            if (node->touches[k].buffer == touch.buffer &&
                (touch.writes || node->touches[k].writes))
                return gb_fail(p->err, GB_INVALID_ARGUMENT,
                               "%s has the same buffer as another argument, and one of them is "
                               "written",
                               params[i].name);
        GB_TRY(gb_graph_touch(p, node, touch));
    }
    return GB_OK;
}

static gb_status link_sizes(gb_graph_parser *p, gb_node *node, const Pb__LaunchSizes *wire)
{
    gb_sizes *sizes = gb_arena_zeroed(p->arena, 1, sizeof *sizes);
    if (!sizes)
        return gb_out_of_memory(p->err);
    if (*wire->offset)
        return gb_fail(p->err, GB_INVALID_ARGUMENT, "a node cannot set an offset");
    GB_TRY(gb_sizes_parse(wire, &p->descriptor->scope, sizes, p->err));
    node->sizes = sizes;
    p->graph->resizes = true;
    p->graph->fuses &= !has_varying_group(sizes);
    return GB_OK;
}

gb_status gb_node_link(gb_graph_parser *p, gb_node *node, const Pb__Graph__Node *wire)
{
    GB_TRY(find_part(p, node, wire->kernel));
    node->args = gb_arena_zeroed(p->arena, node->kernel->param_count, sizeof *node->args);
    if (!node->args)
        return gb_out_of_memory(p->err);
    for (size_t i = 0; i < wire->n_args; i++)
        GB_TRY(link_setting(p, node, wire->args[i]));
    GB_TRY(touch_arrays(p, node));
    return wire->launch ? link_sizes(p, node, wire->launch) : GB_OK;
}
