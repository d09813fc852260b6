#include "backends/worker/runner.h"

#include "backends/worker/capture.h"
#include "backends/worker/mapping.h"
#include "backends/worker/report.h"
#include "backends/worker/resident.h"
#include "backends/worker/steps.h"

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

static void take_kernels(gb_runner *runner, gb_bytes *rest)
{
    gb_vec_clear(&runner->kernels);
    for (size_t i = 0; i < runner->order.kernel_count; i++) {
        uint64_t id;
        gb_defined *kernel = gb_bytes_take(rest, &id, sizeof id) ? gb_kernels_find(id) : NULL;
        gb_vec_append(&runner->kernels, &kernel, sizeof(void *));
        if (!kernel || runner->kernels.failed)
            gb_worker_give_up("cannot take a dispatch");
    }
}

void gb_runner_take(gb_runner *runner, gb_bytes bytes)
{
    gb_order_dispatch *order = &runner->order;
    if (!gb_bytes_take(&bytes, order, sizeof *order))
        gb_worker_give_up("an order is cut short");
    take_kernels(runner, &bytes);
    take_part(&runner->temporary_sizes, &bytes, order->temporary_count * sizeof(uint64_t));
    take_part(&runner->steps, &bytes, order->step_count * sizeof(gb_step));
    take_part(&runner->operands, &bytes, order->operand_count * sizeof(gb_operand));

    gb_vec_clear(&runner->args);
    gb_launch_arg *args = gb_vec_extend(&runner->args, order->operand_count * sizeof *args);
    if (!args)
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

static gb_status load_kernels(gb_runner *runner, bool *prints, gb_error *err)
{
    gb_defined **kernels = runner->kernels.data;
    for (size_t i = 0; i < runner->order.kernel_count; i++) {
        GB_TRY(gb_kernels_load(runner->worker, kernels[i], &runner->log, err));
        *prints |= kernels[i]->descriptor.prints;
    }
    if (runner->order.report_start) {
        gb_vec_clear(&runner->log); /* a compiler's warnings are not for whichever job came first */
        gb_report_started(runner->order.ticket);
    }
    return GB_OK;
}

static gb_status run(gb_runner *runner, gb_report_done *done, gb_error *err)
{
    bool prints = false;
    GB_TRY(load_kernels(runner, &prints, err));
    uint64_t start = gb_now();
    if (prints)
        gb_capture_begin();
    gb_status status = find_device_memory(runner, err);
    if (status == GB_OK)
        status = gb_steps_run(runner, done, err);
    if (prints)
        gb_capture_end(&runner->log);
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
