#include "daemon/sched/plan.h"

#include "daemon/sched/residency.h"

/* The strictest that a driver asks of a view into a buffer. */
#define DEVICE_ALIGNMENT 512

typedef struct planner {
    gbd_steps *steps;
    const gb_descriptor *descriptor;
    const gb_implementation *implementation;
    const gbd_device *device;
    bool unified;
    uint64_t work_size;
} planner;

/* Where an array of a whole group is: on the host, or in a buffer's copy on the device. */
typedef struct home {
    gb_operand from; /* what the kernel reads */
    gb_operand to;   /* what it writes */
} home;

static void add_step(planner *p, gb_step step, const gb_operand *operands, size_t count)
{
    gb_vec_append(&p->steps->steps, &step, sizeof step);
    gb_vec_append(&p->steps->operands, operands, count * sizeof *operands);
}

static void add_copy(planner *p, gb_operand to, gb_operand from)
{
    if (to.size)
        add_step(p, (gb_step){.kind = GB_STEP_COPY}, (gb_operand[]){to, from}, 2);
}

static void add_zero(planner *p, gb_operand range)
{
    if (range.size)
        add_step(p, (gb_step){.kind = GB_STEP_ZERO}, &range, 1);
}

static gb_operand in_block(gbd_span span)
{
    if (!span.block)
        return (gb_operand){0};
    return (gb_operand){GB_SPACE_BLOCK, span.block->id, span.offset, span.size, 0, {0}};
}

static gb_operand in_work(planner *p, uint64_t size)
{
    gb_operand operand = {size ? GB_SPACE_WORK : GB_SPACE_NONE, 0, p->work_size, size, 0, {0}};
    p->work_size += gb_round_up(size, GBD_ALIGNMENT);
    return operand;
}

static gb_operand in_temporary(planner *p, uint64_t size)
{
    if (!size)
        return (gb_operand){0};
    uint64_t index = p->steps->temporaries.size / sizeof size;
    gb_vec_append(&p->steps->temporaries, &size, sizeof size);
    return (gb_operand){GB_SPACE_TEMPORARY, index, 0, size, 0, {0}};
}

static gb_operand part_of(gb_operand whole, uint64_t offset, uint64_t size)
{
    whole.offset += offset;
    whole.size = size;
    return whole;
}

/* The longest run of jobs from `*job` whose inputs lie end to end, as one span. */
static gbd_span next_run(const gbd_job **job, unsigned param)
{
    gbd_span run = (*job)->arrays[param].input;
    while ((*job = (*job)->fused_next)) {
        gbd_span next = (*job)->arrays[param].input;
        if (next.block != run.block || next.offset != run.offset + run.size)
            break;
        run.size += next.size;
    }
    return run;
}

static gb_operand gather(planner *p, const gbd_job *job, unsigned param, gb_operand to)
{
    for (uint64_t done = 0; job;) {
        gbd_span run = next_run(&job, param);
        add_copy(p, part_of(to, done, run.size), in_block(run));
        done += run.size;
    }
    return to;
}

static uint64_t group_size(const gbd_group *group, unsigned param)
{
    uint64_t size = 0;
    for (const gbd_job *job = group->first; job; job = job->fused_next)
        size += job->binding.words[param];
    return size;
}

static gb_operand find_input(planner *p, const gbd_group *group, unsigned param)
{
    const gbd_job *rest = group->first;
    if (!p->descriptor->params[param].batched)
        return in_block(rest->arrays[param].input);
    gbd_span run = next_run(&rest, param);
    return rest ? gather(p, group->first, param, in_work(p, group_size(group, param)))
                : in_block(run);
}

static gb_operand on_device(const gbd_buffer *buffer)
{
    return (gb_operand){GB_SPACE_RESIDENT, buffer->id,        0,
                        buffer->host.size, buffer->host.size, {0}};
}

static home home_in_buffer(planner *p, const gbd_job *job, unsigned index)
{
    const gb_param *param = &p->descriptor->params[index];
    const gbd_array *array = &job->arrays[index];
    gbd_buffer *buffer = array->access.buffer;
    uint64_t size = job->binding.words[index];
    bool resides = gbd_resides_on(buffer, p->device);
    bool stale = resides && gbd_residency_claim(buffer, p->device);
    bool replaced = param->use == GB_USE_OUT && size == buffer->host.size;
    gb_operand whole = resides ? on_device(buffer) : in_block(buffer->host);
    if (stale && !replaced)
        add_copy(p, whole, in_block(buffer->host));
    gb_operand part = part_of(whole, array->offset, size);
    if (param->use == GB_USE_OUT && (resides || p->unified) &&
        (!param->uninit || (stale && replaced)))
        add_zero(p, part);
    return (home){part, part};
}

static home find_home(planner *p, const gbd_group *group, unsigned index)
{
    const gb_param *param = &p->descriptor->params[index];
    if (group->first->arrays[index].access.buffer)
        return home_in_buffer(p, group->first, index);
    home h = {0};
    if (gb_param_is_input(param) && !(param->use == GB_USE_INOUT && p->unified))
        h.from = find_input(p, group, index);
    if (!gb_param_is_output(param) && !(param->use == GB_USE_SCRATCH && p->unified))
        return h;
    h.to = in_work(p, group_size(group, index));
    if (p->unified && param->use == GB_USE_INOUT)
        gather(p, group->first, index, h.to);
    else if (p->unified && !param->uninit)
        add_zero(p, h.to);

    uint64_t offset = h.to.offset;
    for (gbd_job *job = group->first; job && gb_param_is_output(param); job = job->fused_next) {
        job->arrays[index].output = (gbd_span){NULL, offset, job->binding.words[index]};
        offset += job->binding.words[index];
    }
    return h;
}

/* What the kernel gets for an array: its part of the home, or a temporary copy on the device. */
static gb_operand stage(planner *p, const gb_param *param, home h, uint64_t offset, uint64_t size)
{
    gb_operand at_home = part_of(gb_param_is_written(param) ? h.to : h.from, offset, size);
    if (p->unified ||
        (at_home.space == GB_SPACE_RESIDENT && at_home.offset % DEVICE_ALIGNMENT == 0))
        return at_home;
    gb_operand operand = in_temporary(p, size);
    if (gb_param_is_input(param))
        add_copy(p, operand, part_of(h.from, offset, size));
    else
        add_zero(p, operand); /* even if `uninit`: the device's pool knows nothing of clients */
    return operand;
}

/* One launch, over some of a group's slices. `done` counts each array's bytes before them. */
static void add_launch(planner *p, const gb_binding *binding, const home *homes, uint64_t *done,
                       gb_step_kind kind)
{
    const gb_descriptor *d = p->descriptor;
    gb_operand operands[GB_MAX_PARAMS];
    for (unsigned i = 0; i < d->param_count; i++) {
        const gb_param *param = &d->params[i];
        uint64_t word = binding->words[i];
        operands[i] = param->use == GB_USE_SCALAR  ? (gb_operand){.bits = word}
                      : param->use == GB_USE_LOCAL ? (gb_operand){.size = word}
                                                   : stage(p, param, homes[i], done[i], word);
        gb_binding_shape(binding, param, operands[i].shape);
    }
    gb_step step = {.kind = kind};
    bool native = p->implementation->target == GB_TARGET_NATIVE;
    if (!native)
        gb_binding_geometry(binding, p->implementation, &step.geometry, NULL); /* checked before */
    if (native || gb_shape_elements(step.geometry.threads, 3))
        add_step(p, step, operands, d->param_count);

    for (unsigned i = 0; i < d->param_count; i++) {
        if (operands[i].space == GB_SPACE_TEMPORARY && gb_param_is_output(&d->params[i]))
            add_copy(p, part_of(homes[i].to, done[i], operands[i].size), operands[i]);
        done[i] += d->params[i].batched ? binding->words[i] : 0;
    }
}

static void add_group(planner *p, const gbd_group *group)
{
    const gb_descriptor *d = p->descriptor;
    bool dry = group->first->kind == GBD_JOB_DRY_RUN;
    home homes[GB_MAX_PARAMS];
    uint64_t done[GB_MAX_PARAMS];
    for (unsigned i = 0; i < d->param_count; i++) {
        const gbd_array *array = &group->first->arrays[i];
        const gbd_buffer *buffer = gb_param_is_input(&d->params[i]) ? array->access.buffer : NULL;
        gb_operand given =
            buffer ? part_of(in_block(buffer->host), array->offset, 0) : in_block(array->input);
        homes[i] = dry ? (home){given, given} : find_home(p, group, i);
        done[i] = 0;
    }
    for (gbd_job *job = group->first; job; job = job->fused_next)
        job->batch_size = group->count;

    /* More than one launch only for a single job that is larger than `max_batch`. */
    uint64_t left = group->slices;
    do {
        uint64_t slices = dry ? left : GB_MIN(left, d->max_batch);
        gb_any_binding room;
        gb_binding binding = {room.variables, room.words, false};
        gb_rebind(d, &group->first->binding, slices, &binding, NULL); /* checked before */
        add_launch(p, &binding, homes, done, dry ? GB_STEP_ESTIMATE : GB_STEP_LAUNCH);
        left -= slices;
    } while (left);
}

static uint64_t sole_client(const gbd_group *groups, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (const gbd_job *job = groups[i].first; job; job = job->fused_next)
            if (job->client != groups[0].first->client)
                return GBD_NO_CLIENT;
    return groups[0].first->client->id;
}

/* How many bytes to clear first, so that an `uninit` array shows no other client's data. */
static uint64_t claim_block(const planner *p, gbd_block *block, uint64_t client)
{
    bool uninit = false;
    for (unsigned i = 0; i < p->descriptor->param_count; i++)
        uninit |= p->unified && p->descriptor->params[i].uninit;
    bool clean = p->work_size <= block->clean_size && block->clean_for != GBD_NO_CLIENT &&
                 (block->clean_for == GBD_ANY_CLIENT || block->clean_for == client);
    block->clean_for = clean || uninit ? client : GBD_NO_CLIENT;
    block->clean_size = clean ? block->clean_size : p->work_size;
    return uninit && !clean ? p->work_size : 0;
}

gb_status gbd_plan_make(gbd_plan *plan, const gbd_device *device, const gbd_group *groups,
                        size_t count, gb_error *err)
{
    const gbd_job *first = groups[0].first;
    gbd_steps *steps = &plan->steps;
    planner p = {steps,
                 &first->kernel->descriptor,
                 gbd_kernel_implementation(first->kernel, &device->facts),
                 device,
                 device->facts.unified,
                 0};
    gb_vec_clear(&steps->temporaries);
    gb_vec_clear(&steps->steps);
    gb_vec_clear(&steps->operands);
    plan->work = NULL;
    plan->work_offset = 0;
    if (first->kind == GBD_JOB_FETCH) {
        const gbd_buffer *buffer = first->arrays[0].access.buffer;
        add_copy(&p, in_block(buffer->host), on_device(buffer));
    }
    if (first->kind >= GBD_JOB_BUILD)
        return steps->steps.failed || steps->operands.failed ? gb_out_of_memory(err) : GB_OK;

    /* Whether the block needs clearing is known only at the end, so this may stay empty. */
    add_step(&p, (gb_step){.kind = GB_STEP_ZERO}, &(gb_operand){0}, 1);
    for (size_t i = 0; i < count; i++)
        add_group(&p, &groups[i]);
    if (steps->temporaries.failed || steps->steps.failed || steps->operands.failed)
        return gb_out_of_memory(err);
    if (!p.work_size)
        return GB_OK;
    GB_TRY(gbd_block_get(p.work_size, true, &plan->work, err));
    plan->work_offset = plan->work->size - p.work_size;
    *(gb_operand *)steps->operands.data = (gb_operand){
        .space = GB_SPACE_WORK, .size = claim_block(&p, plan->work, sole_client(groups, count))};
    return GB_OK;
}
