#include "backends/worker/steps.h"

enum {
    /* A long repeat waits now and then, or the driver's queue would grow without bound. */
    MOST_UNDER_WAY = 8192
};

typedef struct cursor {
    const gb_step *step;
    const gb_launch_arg *args;
    uint64_t turns_left;
} cursor;

typedef struct walk {
    gb_runner *runner;
    const gb_backend *backend;
    gb_report_done *done;
    cursor at;
    cursor repeats[GB_DEEPEST_REPEAT];
    unsigned depth;
    gb_timing *node;
    size_t under_way;
    size_t signals, signals_passed; /* the backend forgets its signals at each wait */
} walk;

static gb_status finish(walk *w, gb_error *err)
{
    uint64_t launch_ns = 0;
    gb_status status = w->backend->finish(w->runner->slot, &launch_ns, err);
    w->done->launch_ns += launch_ns;
    w->under_way = 0;
    w->signals_passed = w->signals;
    return status;
}

static bool must_be_enqueued(const walk *w)
{
    return w->node && w->backend->watch;
}

static gb_status copy(walk *w, gb_error *err)
{
    gb_range to = w->at.args++->range;
    gb_range from = w->at.args++->range;
    if (to.memory || from.memory || must_be_enqueued(w))
        return w->backend->copy(w->runner->slot, to, from, err);
    memcpy(to.host, from.host, to.size);
    return GB_OK;
}

static gb_status zero(walk *w, gb_error *err)
{
    gb_range range = w->at.args++->range;
    if (range.memory || must_be_enqueued(w))
        return w->backend->zero(w->runner->slot, range, err);
    if (range.size)
        memset(range.host, 0, range.size);
    return GB_OK;
}

static gb_status launch(walk *w, gb_error *err)
{
    const gb_step *step = w->at.step;
    const gb_defined *kernel = ((gb_defined **)w->runner->kernels.data)[step->number];
    gb_launch call = {kernel->program, &kernel->descriptor, kernel->implementation,
                      w->at.args,      step->geometry,      &w->runner->log};
    w->at.args += kernel->descriptor.param_count;
    if (step->kind == GB_STEP_LAUNCH)
        return w->backend->launch(w->runner->slot, &call, err);
    return w->backend->estimate
               ? w->backend->estimate(&call, &w->done->estimate_ns, &w->done->working_bytes, err)
               : GB_OK;
}

static gb_status work(walk *w, gb_error *err)
{
    gb_step_kind kind = (gb_step_kind)w->at.step->kind;
    gb_timing *node = w->node;
    uint64_t start = node && !w->backend->watch ? gb_now() : 0;
    /* While work is only being enqueued, a crash may be an earlier node's. */
    if (node)
        node->awaited = start || w->runner->order.careful;
    gb_status status = (kind == GB_STEP_COPY ? copy : kind == GB_STEP_ZERO ? zero : launch)(w, err);
    if (node)
        node->awaited = status != GB_OK;
    if (start)
        gb_timing_add(node, start, gb_now());
    bool waits = node && (w->runner->order.careful || ++w->under_way == MOST_UNDER_WAY);
    return status == GB_OK && waits ? finish(w, err) : status;
}

static gb_status steer(walk *w, gb_error *err)
{
    const gb_backend *backend = w->backend;
    const gb_step *step = w->at.step;
    gb_slot *slot = w->runner->slot;
    if (step->kind == GB_STEP_NODE)
        w->node = w->at.args++->range.host;
    if (!backend->watch)
        return GB_OK;
    switch (step->kind) {
    case GB_STEP_NODE:
        backend->watch(slot, w->node);
        return GB_OK;
    case GB_STEP_BRANCH:
        return backend->branch(slot, (unsigned)step->number, err);
    case GB_STEP_SIGNAL:
        w->signals++;
        return backend->signal(slot, err);
    default:
        return step->number < w->signals_passed
                   ? GB_OK
                   : backend->wait(slot, step->number - w->signals_passed, err);
    }
}

static gb_status enqueue(walk *w, gb_error *err)
{
    const gb_step *first = w->runner->steps.data;
    for (w->at = (cursor){first, w->runner->args.data, 0};
         w->at.step < first + w->runner->order.step_count; w->at.step++) {
        const gb_step *step = w->at.step;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each end has had its repeat
        if (step->kind == GB_STEP_REPEAT)
            w->repeats[w->depth++] = (cursor){step, w->at.args, step->number};
        else if (step->kind != GB_STEP_END)
            GB_TRY(step->kind < GB_STEP_NODE ? work(w, err) : steer(w, err));
        else if (--w->repeats[w->depth - 1].turns_left)
            w->at = w->repeats[w->depth - 1];
        else
            w->depth--;
    }
    return GB_OK;
}

gb_status gb_steps_run(gb_runner *runner, gb_report_done *done, gb_error *err)
{
    walk w = {runner, runner->worker->backend, done};
    gb_status status = enqueue(&w, err);
    if (status != GB_OK && w.backend->watch) {
        w.backend->watch(runner->slot, NULL);
        w.backend->branch(runner->slot, 0, NULL);
    }
    /* A fault that the wait reveals is the cause of whatever failed before it. */
    gb_error late;
    if (finish(&w, &late) != GB_OK &&
        (status == GB_OK || late.code == GB_ABORTED || late.code == GB_UNAVAILABLE))
        status = gb_error_copy(err, &late);
    return status;
}
