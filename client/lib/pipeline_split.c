/* gb_pipeline_run: one job, cut along its batch dimension, and its outputs put together again. */
#include "client/lib/buffer.h"
#include "client/lib/pipeline.h"
#include "client/lib/result.h"

typedef struct job {
    gb_pipeline *pipeline;
    const gb_arg *args;
    size_t count;
    uint64_t slices; /* 0 if it cannot be split */
    gb_result *whole;
} job;

static bool is_sliced(const job *j, const gb_arg *arg)
{
    const gb_param *param =
        arg->name ? gb_descriptor_param(&j->pipeline->descriptor, arg->name) : NULL;
    return param && param->batched;
}

/* Anything odd goes whole, so that the check or the daemon can say what is wrong with it. */
static uint64_t count_slices(const job *j)
{
    const gb_descriptor *d = &j->pipeline->descriptor;
    uint64_t slices = 0;
    for (const gb_arg *arg = j->args; arg < j->args + j->count; arg++) {
        const gb_param *param = arg->name ? gb_descriptor_param(d, arg->name) : NULL;
        if (!param && arg->name && gb_pipeline_is_override(j->pipeline, arg->name))
            continue;
        if (!param || (d->batch >= 0 && param->variable == d->batch) ||
            (param->batched && arg->storage != GB_BY_VALUE))
            return 0;
        if (!param->batched || arg->kind == GB_ARG_OUT)
            continue;
        if (arg->rank != param->rank || (slices && arg->shape[0] != slices) || !arg->shape[0])
            return 0;
        slices = arg->shape[0];
    }
    for (const gb_arg *arg = j->args; slices && arg < j->args + j->count; arg++)
        if (is_sliced(j, arg) &&
            (!arg->value.data ||
             gb_shape_elements(arg->shape, GB_MIN(arg->rank, GB_MAX_RANK)) % slices))
            return 0;
    return slices;
}

/* What is not sliced travels with every piece, so it must not be most of one. */
static uint64_t slices_per_batch(const job *j)
{
    uint64_t sliced = 0;
    uint64_t repeated = 0;
    for (const gb_arg *arg = j->args; arg < j->args + j->count; arg++)
        *(is_sliced(j, arg) ? &sliced : &repeated) +=
            arg->storage == GB_BY_VALUE ? gb_arg_size(arg) : 0;
    uint64_t each = GB_MAX(sliced / j->slices, 1);
    return j->pipeline->batch_size ? j->pipeline->batch_size
                                   : GB_MAX(GB_MAX(GB_BATCH_BYTES, 4 * repeated) / each, 1);
}

static gb_arg *cut(const job *j, gb_arena *arena, uint64_t first, uint64_t count)
{
    gb_arg *args = gb_arena_copy(arena, j->args, j->count * sizeof *args);
    for (gb_arg *arg = args; args && arg < args + j->count; arg++) {
        if (!is_sliced(j, arg))
            continue;
        uint64_t slice_size = gb_arg_size(arg) / j->slices;
        arg->value.data = (const char *)arg->value.data + first * slice_size;
        if (arg->kind == GB_ARG_OUT)
            arg->rank = 1;
        arg->shape[0] = arg->kind == GB_ARG_OUT
                            ? count * slice_size / GB_MAX(gb_type_size(arg->type), 1)
                            : count;
    }
    return args;
}

static gb_status send_pieces(const job *j, gb_error *err)
{
    gb_pipeline *p = j->pipeline;
    uint64_t step = slices_per_batch(j);
    uint64_t last = j->slices % step;
    p->total = j->slices;
    if (last) { /* the one piece that differs from the first */
        const gb_arg *args = cut(j, &p->open.arena, j->slices - last, last);
        GB_TRY(args ? gb_pipeline_check(p, args, j->count, err) : gb_out_of_memory(err));
    }
    for (uint64_t first = 0; first < j->slices; first += step) {
        uint64_t count = GB_MIN(step, j->slices - first);
        const gb_arg *args = cut(j, &p->open.arena, first, count);
        if (!args)
            return gb_out_of_memory(err);
        if (first == 0)
            GB_TRY(gb_pipeline_check(p, args, j->count, err));
        GB_TRY(gb_pipeline_add(p, args, j->count, count, err));
        GB_TRY(gb_pipeline_send(p, err));
    }
    return GB_OK;
}

static gb_status send_whole(const job *j, gb_error *err)
{
    uint64_t items = j->pipeline->total = GB_MAX(j->slices, 1);
    GB_TRY(gb_pipeline_check(j->pipeline, j->args, j->count, err));
    return gb_pipeline_add(j->pipeline, j->args, j->count, items, err);
}

static gb_status keep_only_piece(void *context, const gb_piece *piece, gb_error *err)
{
    (void)err;
    ((job *)context)->whole->outcomes[0] = *piece->outcome;
    return GB_OK;
}

static bool is_discarded(const gb_pipeline *p, const char *name)
{
    for (size_t i = 0; i < p->discarded.count; i++)
        if (strcmp(p->discarded.items[i], name) == 0)
            return true;
    return false;
}

static bool copy_nodes(gb_arena *arena, const gb_outcome *part, gb_outcome *whole)
{
    const gb_node_time **list = gb_arena_zeroed(arena, part->node_count, sizeof(void *));
    for (whole->nodes = list; list && whole->node_count < part->node_count;) {
        gb_node_time *node = gb_arena_copy(arena, part->nodes[whole->node_count], sizeof *node);
        if (!node || !(node->name = gb_arena_strdup(arena, node->name)))
            return false;
        list[whole->node_count++] = node;
    }
    return list;
}

static gb_status make_whole(const job *j, const gb_piece *piece, gb_error *err)
{
    gb_arena *arena = &j->whole->arena;
    const gb_outcome *part = piece->outcome;
    gb_output *outputs = gb_arena_zeroed(arena, part->output_count, sizeof *outputs);
    const gb_output **list = gb_arena_zeroed(arena, part->output_count, sizeof(void *));
    gb_outcome *whole = j->whole->outcomes;
    *whole = (gb_outcome){.message = "",
                          .log = "",
                          .device = gb_arena_strdup(arena, part->device),
                          .batch_size = part->batch_size,
                          .output_count = part->output_count,
                          .outputs = list};
    if (!outputs || !list || !whole->device || !copy_nodes(arena, part, whole))
        return gb_out_of_memory(err);
    for (size_t i = 0; i < part->output_count; i++) {
        gb_output *output = &outputs[i];
        *output = *part->outputs[i];
        output->name = gb_arena_strdup(arena, output->name);
        output->shape[0] = piece->total;
        output->count = output->count / piece->count * piece->total;
        bool wanted = output->data && !is_discarded(j->pipeline, part->outputs[i]->name);
        output->data =
            wanted ? gb_arena_alloc(
                         arena, gb_multiply_saturating(output->count, gb_type_size(output->type)))
                   : NULL;
        if (!output->name || (wanted && !output->data))
            return gb_out_of_memory(err);
        list[i] = output;
    }
    return GB_OK;
}

/* The whole has the first piece's device and node times, the most attempts of any, and the sum of
 * their times. */
static gb_status join_piece(void *context, const gb_piece *piece, gb_error *err)
{
    const job *j = context;
    const gb_outcome *part = piece->outcome;
    gb_outcome *whole = j->whole->outcomes;
    if (piece->first == 0)
        GB_TRY(make_whole(j, piece, err));
    whole->attempts = GB_MAX(whole->attempts, part->attempts);
    whole->fallback |= part->fallback;
    whole->queue_us += part->queue_us;
    whole->transfer_us += part->transfer_us;
    whole->execute_us += part->execute_us;
    if (!*whole->log && *part->log && !(whole->log = gb_arena_strdup(&j->whole->arena, part->log)))
        return gb_out_of_memory(err);
    for (size_t i = 0; i < whole->output_count; i++) {
        const gb_output *to = whole->outputs[i];
        const gb_output *from = i < part->output_count ? part->outputs[i] : NULL;
        uint64_t each = to->count / piece->total;
        if (!from || from->type != to->type || from->count != each * piece->count)
            return gb_fail(err, GB_ABORTED, "%s was replaced by a kernel with other outputs",
                           j->pipeline->kernel);
        size_t size = gb_type_size(to->type);
        if (to->data && from->data)
            memcpy((char *)gb_unconst(to->data) + piece->first * each * size, from->data,
                   from->count * size);
    }
    return GB_OK;
}

gb_status gb_pipeline_run(gb_pipeline *p, const gb_arg *args, size_t count, gb_result **result,
                          gb_error *err)
{
    if (result)
        *result = NULL;
    GB_TRY(gb_pipeline_begin(p, err));
    GB_TRY(gb_pipeline_end(p, GB_OK, err)); /* of a stream that was not flushed */
    job j = {.pipeline = p, .args = args, .count = count};
    j.slices = count_slices(&j);
    bool split = j.slices && slices_per_batch(&j) < j.slices;
    if (result) {
        GB_TRY(gb_result_blank(1, &j.whole, err));
        p->collect = split ? join_piece : keep_only_piece;
        p->collection = &j;
        p->keeper = split ? NULL : &j.whole->arena;
    }
    gb_status status = gb_pipeline_end(p, split ? send_pieces(&j, err) : send_whole(&j, err), err);
    if (status == GB_OK && result)
        *result = j.whole;
    else
        gb_result_free(j.whole);
    return status;
}
