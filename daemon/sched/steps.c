#include "daemon/sched/steps.h"

/* The strictest that a driver asks of a view into a buffer. */
#define DEVICE_ALIGNMENT 512

void gbd_add_step(gbd_planner *p, gb_step step, const gb_operand *operands, size_t count)
{
    gb_vec_append(&p->steps->steps, &step, sizeof step);
    gb_vec_append(&p->steps->operands, operands, count * sizeof *operands);
}

void gbd_add_copy(gbd_planner *p, gb_operand to, gb_operand from)
{
    if (to.size)
        gbd_add_step(p, (gb_step){.kind = GB_STEP_COPY}, (gb_operand[]){to, from}, 2);
}

void gbd_add_zero(gbd_planner *p, gb_operand range)
{
    if (range.size)
        gbd_add_step(p, (gb_step){.kind = GB_STEP_ZERO}, &range, 1);
}

gb_operand gbd_in_block(gbd_span span)
{
    if (!span.block)
        return (gb_operand){0};
    return (gb_operand){GB_SPACE_BLOCK, span.block->id, span.offset, span.size, 0, {0}};
}

gb_operand gbd_in_work(gbd_planner *p, uint64_t size)
{
    gb_operand operand = {size ? GB_SPACE_WORK : GB_SPACE_NONE, 0, p->work_size, size, 0, {0}};
    p->work_size += gb_round_up(size, GBD_ALIGNMENT);
    return operand;
}

gb_operand gbd_in_reach(gbd_planner *p, uint64_t size)
{
    if (p->unified || !size)
        return gbd_in_work(p, size);
    uint64_t index = p->steps->temporaries.size / sizeof size;
    gb_vec_append(&p->steps->temporaries, &size, sizeof size);
    return (gb_operand){GB_SPACE_TEMPORARY, index, 0, size, 0, {0}};
}

bool gbd_is_in_reach(const gbd_planner *p, gb_operand operand)
{
    return p->unified ||
           (operand.space >= GB_SPACE_TEMPORARY && operand.offset % DEVICE_ALIGNMENT == 0);
}

void gbd_pieces_start(gbd_pieces *pieces, const gb_descriptor *d, const gb_binding *whole,
                      uint64_t slices, gbd_home *homes)
{
    pieces->descriptor = d;
    pieces->whole = whole;
    pieces->homes = homes;
    pieces->left = slices;
    pieces->binding = NULL;
    pieces->own = (gb_binding){pieces->room.variables, pieces->room.words, false};
}

bool gbd_pieces_next(gbd_pieces *pieces)
{
    const gb_descriptor *d = pieces->descriptor;
    if (pieces->binding && !pieces->left)
        return false;
    for (unsigned i = 0; pieces->binding && i < d->param_count; i++) {
        uint64_t done = d->params[i].batched ? pieces->binding->words[i] : 0;
        pieces->homes[i].from.offset += done;
        pieces->homes[i].to.offset += done;
    }
    uint64_t slices = GB_MIN(pieces->left, d->max_batch);
    pieces->left -= slices;
    pieces->binding = slices == gb_binding_slices(d, pieces->whole) ? pieces->whole : &pieces->own;
    if (pieces->binding == &pieces->own)
        gb_rebind(d, pieces->whole, slices, &pieces->own, NULL);
    return true;
}

/* What the kernel gets for an array: its home, or a copy. */
static gb_operand stage(gbd_planner *p, const gb_param *param, gbd_home home, uint64_t size)
{
    gb_operand at_home = gbd_part_of(gb_param_is_written(param) ? home.to : home.from, 0, size);
    if (param->passing == GB_PASS_BYTES || (gbd_is_in_reach(p, at_home) && !param->copied))
        return at_home;
    gb_operand operand = gbd_in_reach(p, size);
    if (gb_param_is_input(param) || home.as_is)
        gbd_add_copy(p, operand, gbd_part_of(home.from, 0, size));
    else
        gbd_add_zero(p, operand); /* even if `uninit`: the device's pool knows nothing of clients */
    return operand;
}

void gbd_add_launch(gbd_planner *p, gb_step step, const gb_binding *binding, const gbd_home *homes,
                    const gb_resizing *resizing)
{
    const gbd_kernel *part = p->kernel->parts[step.number];
    const gb_descriptor *d = &part->descriptor;
    const gb_implementation *impl = gbd_kernel_implementation(part, &p->device->facts);
    gb_operand operands[GB_MAX_PARAMS];
    for (unsigned i = 0; i < d->param_count; i++) {
        const gb_param *param = &d->params[i];
        uint64_t word = binding->words[i];
        operands[i] = param->use == GB_USE_SCALAR  ? (gb_operand){.bits = word}
                      : param->use == GB_USE_LOCAL ? (gb_operand){.size = word}
                                                   : stage(p, param, homes[i], word);
        gb_binding_shape(d, binding, i, operands[i].shape);
    }
    bool native = impl->target == GB_TARGET_NATIVE;
    if (!native)
        gb_binding_geometry(binding, impl, resizing, &step.geometry, NULL); /* checked before */
    if (native || gb_shape_elements(step.geometry.threads, 3))
        gbd_add_step(p, step, operands, d->param_count);

    for (unsigned i = 0; i < d->param_count; i++)
        if (gb_param_is_output(&d->params[i]) && !gbd_is_in_reach(p, homes[i].to))
            gbd_add_copy(p, gbd_part_of(homes[i].to, 0, operands[i].size), operands[i]);
}
