#include "backends/worker/runner.h"

#include "backends/worker/mapping.h"
#include "backends/worker/report.h"
#include "backends/worker/resident.h"

static void take_part(gb_vec *part, gb_bytes *rest, size_t size)
{
    gb_vec_clear(part);
    void *room = gb_vec_extend(part, size);
    if (!room || !gb_bytes_take(rest, room, size))
        gb_worker_give_up("cannot take a dispatch");
}

static gb_launch_arg resolve(const gb_order_dispatch *order, const gb_operand *operand)
{
    gb_launch_arg arg = {operand->bits, {.size = operand->size}, operand->shape};
    if (operand->space == GB_SPACE_BLOCK)
        arg.range.host = gb_mapping_find(operand->id, operand->offset, operand->size);
    else if (operand->space == GB_SPACE_WORK)
        arg.range.host =
            gb_mapping_find(order->work_block, order->work_offset + operand->offset, operand->size);
    else
        return arg;
    if (!arg.range.host)
        gb_worker_give_up("a dispatch names memory that is not mapped");
    return arg;
}

void gb_runner_take(gb_runner *runner, gb_bytes bytes)
{
    gb_order_dispatch *order = &runner->order;
    if (!gb_bytes_take(&bytes, order, sizeof *order))
        gb_worker_give_up("an order is cut short");
    take_part(&runner->temporary_sizes, &bytes, order->temporary_count * sizeof(uint64_t));
    take_part(&runner->steps, &bytes, order->step_count * sizeof(gb_step));
    take_part(&runner->operands, &bytes, order->operand_count * sizeof(gb_operand));

    gb_vec_clear(&runner->args);
    gb_launch_arg *args = gb_vec_extend(&runner->args, order->operand_count * sizeof *args);
    runner->kernel = gb_kernels_find(order->kernel);
    if (!args || !runner->kernel)
        gb_worker_give_up("cannot take a dispatch");
    const gb_operand *operands = runner->operands.data;
    for (size_t i = 0; i < order->operand_count; i++)
        args[i] = resolve(order, &operands[i]);
}

static gb_status find_device_memory(gb_runner *runner, gb_error *err)
{
    size_t count = runner->order.temporary_count;
    if (runner->worker->facts.unified)
        return GB_OK;
    gb_memory **memories = gb_vec_extend(&runner->temporaries, count * sizeof(void *));
    if (!memories)
        return gb_out_of_memory(err);
    memset(memories, 0, runner->temporaries.size);
    const uint64_t *sizes = runner->temporary_sizes.data;
    for (size_t i = 0; i < count; i++)
        GB_TRY(runner->worker->backend->allocate(runner->slot, sizes[i], &memories[i], err));

    const gb_operand *operands = runner->operands.data;
    gb_launch_arg *args = runner->args.data;
    for (size_t i = 0; i < runner->order.operand_count; i++) {
        args[i].range.offset = operands[i].offset;
        if (operands[i].space == GB_SPACE_TEMPORARY)
            args[i].range.memory = memories[operands[i].id];
        if (operands[i].space == GB_SPACE_RESIDENT)
            GB_TRY(gb_resident_get(runner->worker->backend, runner->slot, &operands[i],
                                   &args[i].range.memory, err));
    }
    return GB_OK;
}

static void release_temporaries(gb_runner *runner)
{
    gb_memory **memories = runner->temporaries.data;
    for (size_t i = 0; i < runner->temporaries.size / sizeof(void *); i++)
        if (memories[i])
            runner->worker->backend->release(runner->slot, memories[i]);
    gb_vec_clear(&runner->temporaries);
}

static gb_status copy(const gb_runner *runner, gb_range to, gb_range from, gb_error *err)
{
    if (to.memory || from.memory)
        return runner->worker->backend->copy(runner->slot, to, from, err);
    memcpy(to.host, from.host, to.size);
    return GB_OK;
}

static gb_status zero(const gb_runner *runner, gb_range range, gb_error *err)
{
    if (range.memory)
        return runner->worker->backend->zero(runner->slot, range, err);
    if (range.size)
        memset(range.host, 0, range.size);
    return GB_OK;
}

static gb_status enqueue_steps(gb_runner *runner, gb_report_done *done, gb_error *err)
{
    const gb_backend *backend = runner->worker->backend;
    const gb_descriptor *descriptor = &runner->kernel->descriptor;
    const gb_step *steps = runner->steps.data;
    const gb_launch_arg *args = runner->args.data;
    for (const gb_step *step = steps; step < steps + runner->order.step_count; step++) {
        if (step->kind == GB_STEP_COPY) {
            GB_TRY(copy(runner, args[0].range, args[1].range, err));
            args += 2;
        } else if (step->kind == GB_STEP_ZERO) {
            GB_TRY(zero(runner, args[0].range, err));
            args += 1;
        } else {
            gb_launch launch = {runner->kernel->program, descriptor, args, step->geometry,
                                &runner->log};
            if (step->kind == GB_STEP_LAUNCH)
                GB_TRY(backend->launch(runner->slot, &launch, err));
            else if (backend->estimate)
                GB_TRY(backend->estimate(&launch, &done->estimate_ns, &done->working_bytes, err));
            args += descriptor->param_count;
        }
    }
    return GB_OK;
}

static gb_status run(gb_runner *runner, gb_report_done *done, gb_error *err)
{
    GB_TRY(gb_kernels_load(runner->worker, runner->kernel, &runner->log, err));
    if (runner->order.report_start) {
        gb_vec_clear(&runner->log); /* a compiler's warnings are not for whichever job came first */
        gb_report_started(runner->order.ticket);
    }
    uint64_t start = gb_now();
    gb_status status = find_device_memory(runner, err);
    if (status == GB_OK)
        status = enqueue_steps(runner, done, err);

    /* A fault that the wait reveals is the cause of whatever failed before it. */
    gb_error late;
    if (runner->worker->backend->finish(runner->slot, &done->launch_ns, &late) != GB_OK &&
        (status == GB_OK || late.code == GB_ABORTED || late.code == GB_UNAVAILABLE))
        status = gb_error_copy(err, &late);
    release_temporaries(runner);
    done->total_ns = gb_now() - start;
    return status;
}

void gb_runner_run(gb_runner *runner)
{
    gb_report_done done = {.ticket = runner->order.ticket};
    gb_error outcome;
    outcome.message[0] = '\0';
    gb_vec_clear(&runner->log);
    outcome.code = run(runner, &done, &outcome);
    gb_report_done_send(done, &outcome, &runner->log);
}
