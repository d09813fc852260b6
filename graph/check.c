/* Finds, without any input, the reads and the shapes that no run could get right.
 *
 * Shapes are compared by their values at one point, where each of the graph's variables has a large
 * value of its own. A size that is fixed may meet one that is not, and rounding may or may not
 * matter; those are left for each run to check. */
#include "graph/parser.h"

// NOLINTBEGIN(misc-no-recursion): GB_DEEPEST_REPEAT bounds it
static gb_status check_body(gb_graph_parser *p, const gb_node *repeat, bool *written);

static gb_status check_reads(gb_graph_parser *p, const gb_node *node, bool *written)
{
    /* A second turn sees the buffers swapped. */
    for (int turn = 0; node->op == GB_OP_REPEAT && turn < 2; turn++) {
        GB_TRY(check_body(p, node, written));
        if (node->from == GB_NO_INDEX)
            break;
        bool was_written = written[node->from];
        written[node->from] = written[node->to];
        written[node->to] = was_written;
    }
    for (unsigned i = 0; node->op != GB_OP_REPEAT && i < node->touch_count; i++) {
        gb_touch touch = node->touches[i];
        if (touch.reads && !written[touch.buffer])
            return gb_fail(p->err, GB_INVALID_ARGUMENT,
                           "node '%s' reads '%s', which nothing has written before it", node->name,
                           p->graph->buffers[touch.buffer].name);
        written[touch.buffer] = true;
    }
    return GB_OK;
}

static gb_status check_body(gb_graph_parser *p, const gb_node *repeat, bool *written)
{
    for (unsigned i = 0; i < repeat->body.count; i++)
        GB_TRY(check_reads(p, &p->graph->nodes[repeat->body.items[i]], written));
    return GB_OK;
}
// NOLINTEND(misc-no-recursion)

gb_status gb_graph_check_reads(gb_graph_parser *p)
{
    const gb_graph_model *g = p->graph;
    bool *written = gb_arena_zeroed(p->arena, g->buffer_count, sizeof *written);
    if (!written)
        return gb_out_of_memory(p->err);
    for (unsigned i = 0; i < g->buffer_count; i++)
        written[i] = g->buffers[i].stored_as;
    return check_body(p, gb_graph_root(g), written);
}

typedef struct size {
    enum {
        FIXED,
        VARYING,
        UNKNOWN,
    } kind;
    int64_t value;
} size;

static const size ONE = {FIXED, 1};

/* The variables of a graph or of a kernel. */
typedef struct point {
    int64_t values[GB_MAX_VARIABLES];
    uint64_t known, varying;
} point;

static size size_at(const point *at, const gb_expr *expr)
{
    size found = {expr->uses & at->varying ? VARYING : FIXED, 0};
    if ((expr->uses & ~at->known) ||
        (found.kind == VARYING && !expr->linear && gb_expr_variable(expr) < 0) ||
        gb_expr_eval(expr, at->values, &found.value, NULL) != GB_OK)
        found.kind = UNKNOWN;
    return found;
}

static void set_variable(point *at, int variable, size value)
{
    if (variable < 0 || value.kind == UNKNOWN)
        return;
    at->values[variable] = value.value;
    at->known |= gb_bit((unsigned)variable);
    at->varying |= value.kind == VARYING ? gb_bit((unsigned)variable) : 0;
}

static bool clash(size a, size b)
{
    return a.kind == b.kind && a.kind != UNKNOWN && a.value != b.value;
}

static size elements_of(const point *at, const gb_expr *shape, unsigned rank)
{
    size total = rank ? ONE : (size){UNKNOWN, 0};
    for (unsigned i = 0; i < rank; i++) {
        size factor = size_at(at, &shape[i]);
        total.kind = GB_MAX(total.kind, factor.kind);
        if (__builtin_mul_overflow(total.value, factor.value, &total.value))
            total.kind = UNKNOWN;
    }
    return total;
}

static bool fits_input(const point *outer, const gb_graph_array *buffer, const gb_param *param,
                       point *inner)
{
    unsigned omitted = param->batched && buffer->rank + 1 == param->rank;
    if (param->rank > 1 && buffer->rank + omitted != param->rank)
        return false;
    for (unsigned i = 0; i < param->rank; i++) {
        size given = i < omitted        ? ONE
                     : param->rank == 1 ? elements_of(outer, buffer->shape, buffer->rank)
                                        : size_at(outer, &buffer->shape[i - omitted]);
        size wanted = size_at(inner, &param->shape[i]);
        if (clash(given, wanted))
            return false;
        if (wanted.kind == UNKNOWN)
            set_variable(inner, gb_expr_variable(&param->shape[i]), given);
    }
    return true;
}

static size scalar_at(const gb_graph_model *g, const point *outer, const gb_node_arg *arg)
{
    size found = {UNKNOWN, 0};
    int variable = arg->from == GB_FROM_PARAM ? g->descriptor->params[arg->index].variable : -1;
    if (arg->from == GB_FROM_EXPRESSION)
        return size_at(outer, arg->expression);
    if (variable >= 0 && (outer->known & gb_bit((unsigned)variable)))
        return (size){VARYING, outer->values[variable]};
    if (arg->from == GB_FROM_NUMBER && gb_number_store(arg->number, GB_I64, &found.value))
        found.kind = FIXED;
    return found;
}

static gb_status check_kernel(const gb_graph_model *g, const point *outer, const gb_node *node,
                              gb_error *err)
{
    const gb_descriptor *kernel = node->kernel;
    point inner;
    inner.known = inner.varying = 0;
    for (unsigned i = 0; i < kernel->param_count; i++)
        if (kernel->params[i].use == GB_USE_SCALAR)
            set_variable(&inner, kernel->params[i].variable, scalar_at(g, outer, &node->args[i]));
    /* Inputs first, since they bind the names that outputs use. */
    for (unsigned i = 0; i < 2 * kernel->param_count; i++) {
        const gb_param *param = &kernel->params[i % kernel->param_count];
        const gb_node_arg *arg = &node->args[i % kernel->param_count];
        if (arg->from != GB_FROM_BUFFER || !g->buffers[arg->index].rank || param->loose ||
            gb_param_is_input(param) != (i < kernel->param_count))
            continue;
        const gb_graph_array *buffer = &g->buffers[arg->index];
        if (gb_param_is_input(param) ? !fits_input(outer, buffer, param, &inner)
                                     : clash(elements_of(outer, buffer->shape, buffer->rank),
                                             elements_of(&inner, param->shape, param->rank)))
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "the shape of '%s', %s, does not match '%s' of %s with its other "
                           "arguments",
                           buffer->name, buffer->declaration, param->declaration, kernel->id);
    }
    return GB_OK;
}

static gb_status check_pair(const gb_graph_model *g, const point *at, const gb_node *node,
                            gb_error *err)
{
    const gb_graph_array *a = &g->buffers[node->from];
    const gb_graph_array *b = &g->buffers[node->to];
    if (a->type != b->type)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' has type %s, but '%s' has type %s", a->name,
                       gb_type_name(a->type), b->name, gb_type_name(b->type));
    if (clash(elements_of(at, a->shape, a->rank), elements_of(at, b->shape, b->rank)))
        return gb_fail(err, GB_INVALID_ARGUMENT, "the shapes differ: '%s' is %s, and '%s' is %s",
                       a->name, a->declaration, b->name, b->declaration);
    return GB_OK;
}

static gb_status check_data(const gb_graph_model *g, const gb_node *node, gb_error *err)
{
    const gb_param *param = &g->descriptor->params[node->param];
    const Pb__Argument *data = g->data[node->param];
    unsigned omitted = param->batched && data->n_shape + 1 == param->rank;
    bool fits =
        data->n_shape + omitted == param->rank &&
        data->data.len == gb_multiply_saturating(gb_shape_elements(data->shape, data->n_shape),
                                                 gb_type_size(param->type));
    for (unsigned i = omitted; fits && i < param->rank; i++)
        fits = !clash((size){FIXED, (int64_t)data->shape[i - omitted]},
                      size_at(&(point){0}, &param->shape[i]));
    if (!fits)
        return gb_fail(err, GB_INVALID_ARGUMENT, "its data has shape %s, but '%s' is %s",
                       gb_shape_show(data->shape, data->n_shape).text, g->buffers[node->to].name,
                       g->buffers[node->to].declaration);
    return GB_OK;
}

static gb_status check_node(const gb_graph_model *g, const point *at, const gb_node *node,
                            gb_error *err)
{
    if (node->op == GB_OP_KERNEL)
        return check_kernel(g, at, node, err);
    if (node->op == GB_OP_WRITE && g->data[node->param])
        return check_data(g, node, err);
    return node->from != GB_NO_INDEX && node->to != GB_NO_INDEX ? check_pair(g, at, node, err)
                                                                : GB_OK;
}

gb_status gb_graph_check_shapes(gb_graph_parser *p)
{
    const gb_graph_model *g = p->graph;
    const gb_descriptor *d = g->descriptor;
    point at = {0};
    for (int i = 0; i < (int)d->scope.count; i++)
        set_variable(&at, i, (size){VARYING, 1009 + 97 * i * i});
    for (unsigned i = 0; i < d->param_count; i++)
        if (d->params[i].formula.text && d->params[i].variable >= 0)
            at.known &= ~gb_bit((unsigned)d->params[i].variable);
    for (unsigned i = 0; i < g->node_count; i++)
        GB_TRY(gb_node_blame(&g->nodes[i], check_node(g, &at, &g->nodes[i], p->err), p->err));
    return GB_OK;
}
