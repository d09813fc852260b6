#include "daemon/sched/plan.h"

#include "daemon/sched/plan_graph.h"
#include "daemon/sched/residency.h"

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

static gb_operand gather(gbd_planner *p, const gbd_job *job, unsigned param, gb_operand to)
{
    for (uint64_t done = 0; job;) {
        gbd_span run = next_run(&job, param);
        gbd_add_copy(p, gbd_part_of(to, done, run.size), gbd_in_block(run));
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

static gb_operand find_input(gbd_planner *p, const gbd_group *group, unsigned param)
{
    const gbd_job *rest = group->first;
    if (!p->kernel->descriptor.params[param].batched)
        return gbd_in_block(rest->arrays[param].input);
    gbd_span run = next_run(&rest, param);
    return rest ? gather(p, group->first, param, gbd_in_work(p, group_size(group, param)))
                : gbd_in_block(run);
}

static gb_operand on_device(const gbd_buffer *buffer)
{
    return (gb_operand){GB_SPACE_RESIDENT, buffer->id,        0,
                        buffer->host.size, buffer->host.size, {0}};
}

static gbd_home home_in_buffer(gbd_planner *p, const gbd_job *job, unsigned index)
{
    const gb_param *param = &p->kernel->descriptor.params[index];
    const gbd_array *array = &job->arrays[index];
    gbd_buffer *buffer = array->access.buffer;
    uint64_t size = job->binding.words[index];
    bool resides = gbd_resides_on(buffer, p->device);
    bool stale = resides && gbd_residency_claim(buffer, p->device);
    bool fresh = param->use == GB_USE_OUT && !array->as_is;
    bool replaced = fresh && size == buffer->host.size;
    gb_operand whole = resides ? on_device(buffer) : gbd_in_block(buffer->host);
    if (stale && !replaced)
        gbd_add_copy(p, whole, gbd_in_block(buffer->host));
    gb_operand part = gbd_part_of(whole, array->offset, size);
    if (fresh && (resides || p->unified) && (!param->uninit || (stale && replaced)))
        gbd_add_zero(p, part);
    return (gbd_home){part, part, array->as_is};
}

static gbd_home find_home(gbd_planner *p, const gbd_group *group, unsigned index)
{
    const gb_param *param = &p->kernel->descriptor.params[index];
    if (group->first->arrays[index].access.buffer)
        return home_in_buffer(p, group->first, index);
    gbd_home h = {0};
    if (gb_param_is_input(param) && !(param->use == GB_USE_INOUT && p->unified))
        h.from = find_input(p, group, index);
    if (!gb_param_is_output(param) && !(param->use == GB_USE_SCRATCH && p->unified))
        return h;
    h.to = gbd_in_work(p, group_size(group, index));
    if (p->unified && param->use == GB_USE_INOUT)
        gather(p, group->first, index, h.to);
    else if (p->unified && !param->uninit)
        gbd_add_zero(p, h.to);

    uint64_t offset = h.to.offset;
    for (gbd_job *job = group->first; job && gb_param_is_output(param); job = job->fused_next) {
        job->arrays[index].output = (gbd_span){NULL, offset, job->binding.words[index]};
        offset += job->binding.words[index];
    }
    return h;
}

static gb_status add_group(gbd_planner *p, const gbd_group *group, gb_error *err)
{
    const gb_descriptor *d = &p->kernel->descriptor;
    const gbd_job *first = group->first;
    bool dry = first->kind == GBD_JOB_DRY_RUN;
    gbd_home homes[GB_MAX_PARAMS];
    for (unsigned i = 0; i < d->param_count; i++) {
        const gbd_array *array = &first->arrays[i];
        const gbd_buffer *buffer = gb_param_is_input(&d->params[i]) ? array->access.buffer : NULL;
        gb_operand given = buffer ? gbd_part_of(gbd_in_block(buffer->host), array->offset, 0)
                                  : gbd_in_block(array->input);
        homes[i] = dry ? (gbd_home){given, given, false} : find_home(p, group, i);
    }
    for (gbd_job *job = group->first; job; job = job->fused_next)
        job->batch_size = group->count;
    if (dry) {
        gbd_add_launch(p, (gb_step){.kind = GB_STEP_ESTIMATE}, &first->binding, homes, NULL);
        return GB_OK;
    }
    gbd_pieces pieces;
    gbd_pieces_start(&pieces, d, &first->binding, group->slices, homes);
    if (p->kernel->graph)
        return gbd_plan_graph(p, group, &pieces, err);
    while (gbd_pieces_next(&pieces))
        gbd_add_launch(p, (gb_step){.kind = GB_STEP_LAUNCH}, pieces.binding, homes, NULL);
    return GB_OK;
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
static uint64_t claim_block(const gbd_planner *p, gbd_block *block, uint64_t client)
{
    bool uninit = p->unified && p->kernel->graph;
    for (unsigned i = 0; i < p->kernel->descriptor.param_count; i++)
        uninit |= p->unified && p->kernel->descriptor.params[i].uninit;
    bool clean = gbd_block_is_clean(block, p->work_size, client);
    block->clean_for = clean || uninit ? client : GBD_NO_CLIENT;
    block->clean_size = clean ? block->clean_size : p->work_size;
    return uninit && !clean ? p->work_size : 0;
}

gb_status gbd_plan_make(gbd_plan *plan, const gbd_device *device, const gbd_group *groups,
                        size_t count, gb_error *err)
{
    const gbd_job *first = groups[0].first;
    gbd_steps *steps = &plan->steps;
    gbd_planner p = {steps, first->kernel, device, device->facts.unified, 0, 0};
    gb_vec_clear(&steps->temporaries);
    gb_vec_clear(&steps->steps);
    gb_vec_clear(&steps->operands);
    plan->work = NULL;
    plan->work_offset = 0;
    if (first->kind == GBD_JOB_FETCH) {
        const gbd_buffer *buffer = first->arrays[0].access.buffer;
        gbd_add_copy(&p, gbd_in_block(buffer->host), on_device(buffer));
    }
    if (first->kind >= GBD_JOB_BUILD)
        return steps->steps.failed || steps->operands.failed ? gb_out_of_memory(err) : GB_OK;

    /* Whether the block needs clearing is known only at the end, so this may stay empty. */
    gbd_add_step(&p, (gb_step){.kind = GB_STEP_ZERO}, &(gb_operand){0}, 1);
    for (size_t i = 0; i < count; i++)
        GB_TRY(add_group(&p, &groups[i], err));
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
