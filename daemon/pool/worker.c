#include "daemon/pool/worker.h"

/* The values of the two maps. */
static char known, loaded;

static gb_list workers = {&workers, &workers};

static void on_hello(void *owner, const gbd_hello *hello)
{
    gbd_worker *worker = owner;
    if (hello->outcome.code != GB_OK) {
        worker->refusal = hello->outcome;
        gbd_process_kill(worker->process, "cannot open its device");
        return;
    }
    worker->ready = true;
    worker->events->ready(worker);
}

static bool on_report(void *owner, gb_control_kind kind, gb_bytes body)
{
    gbd_worker *worker = owner;
    uint64_t ticket;
    if (kind == GB_REPORT_STARTED)
        return gb_bytes_take(&body, &ticket, sizeof ticket) &&
               worker->events->started(worker, ticket);
    gbd_done done;
    if (kind != GB_REPORT_DONE || !gb_bytes_take(&body, &done.report, sizeof done.report) ||
        done.report.message_size > body.size)
        return false;
    if (done.report.code > GB_UNAUTHENTICATED)
        done.report.code = GB_UNKNOWN;
    done.message = (gb_bytes){body.data, done.report.message_size};
    gb_bytes_skip(&body, done.message.size);
    done.log = body;
    return worker->events->done(worker, &done);
}

static void on_ended(void *owner, const gbd_ending *ending)
{
    gbd_worker *worker = owner;
    worker->process = NULL;
    gbd_worker_close(worker);
    worker->events->ended(worker, ending);
}

gb_status gbd_worker_open(gbd_worker *worker, const char *module, const gb_device_facts *device,
                          unsigned slots, const char *label, const gbd_worker_events *events,
                          gb_error *err)
{
    static const gbd_process_events PROCESS_EVENTS = {on_hello, on_report, on_ended};
    *worker = (gbd_worker){.events = events};
    GB_TRY(
        gbd_process_start("serve", module, label, &PROCESS_EVENTS, worker, &worker->process, err));
    gb_list_append(&workers, &worker->link);
    gb_order_open order = {*device, slots};
    gbd_process_order(worker->process, GB_ORDER_OPEN, &(gb_bytes){&order, sizeof order}, 1, -1);
    return GB_OK;
}

void gbd_worker_close(gbd_worker *worker)
{
    gbd_process_dismiss(worker->process);
    worker->process = NULL;
    gb_list_remove(&worker->link);
    gb_map_free(&worker->blocks);
    gb_map_free(&worker->kernels);
}

static void remember(gbd_worker *worker, gb_map *map, uint64_t id, char *state)
{
    if (!gb_map_put(map, id, state))
        gbd_process_kill(worker->process, "was stopped, since the daemon is out of memory");
}

void gbd_worker_share(gbd_worker *worker, const gbd_block *block)
{
    if (!block || gb_map_get(&worker->blocks, block->id))
        return;
    remember(worker, &worker->blocks, block->id, &known);
    gb_order_map order = {block->id, block->size, block->writable};
    gbd_process_order(worker->process, GB_ORDER_MAP, &(gb_bytes){&order, sizeof order}, 1,
                      block->fd);
}

/* Says whether the worker has loaded it. */
static bool define(gbd_worker *worker, const gbd_definition *kernel)
{
    const char *state = gb_map_get(&worker->kernels, kernel->id);
    if (!state) {
        remember(worker, &worker->kernels, kernel->id, &known);
        gb_order_define order = {kernel->id, kernel->target};
        gb_bytes parts[] = {{&order, sizeof order}, kernel->packed};
        gbd_process_order(worker->process, GB_ORDER_DEFINE, parts, GB_COUNT(parts), -1);
    }
    return state == &loaded;
}

bool gbd_worker_dispatch(gbd_worker *worker, const gbd_definition *kernels, gb_order_dispatch order,
                         const gbd_steps *steps)
{
    uint64_t ids[GB_MOST_PARTS];
    order.report_start = worker->unloading;
    for (size_t i = 0; i < order.kernel_count; i++) {
        order.report_start |= !define(worker, &kernels[i]);
        ids[i] = kernels[i].id;
    }
    order.temporary_count = (uint32_t)(steps->temporaries.size / sizeof(uint64_t));
    order.step_count = (uint32_t)(steps->steps.size / sizeof(gb_step));
    order.operand_count = (uint32_t)(steps->operands.size / sizeof(gb_operand));
    worker->unloading = false;
    gb_bytes parts[] = {{&order, sizeof order},
                        {ids, order.kernel_count * sizeof *ids},
                        {steps->temporaries.data, steps->temporaries.size},
                        {steps->steps.data, steps->steps.size},
                        {steps->operands.data, steps->operands.size}};
    gbd_process_order(worker->process, GB_ORDER_DISPATCH, parts, GB_COUNT(parts), -1);
    return order.report_start;
}

void gbd_worker_loaded(gbd_worker *worker, uint64_t kernel)
{
    remember(worker, &worker->kernels, kernel, &loaded);
}

void gbd_worker_evict(gbd_worker *worker, uint64_t resident)
{
    gbd_process_order(worker->process, GB_ORDER_EVICT, &(gb_bytes){&resident, sizeof resident}, 1,
                      -1);
}

void gbd_workers_forget_kernel(uint64_t kernel)
{
    gb_list_each (worker, &workers, gbd_worker, link) {
        if (gb_map_take(&worker->kernels, kernel)) {
            worker->unloading = true;
            gbd_process_order(worker->process, GB_ORDER_FORGET, &(gb_bytes){&kernel, sizeof kernel},
                              1, -1);
        }
    }
}

void gbd_workers_forget_block(const gbd_block *block)
{
    gb_list_each (worker, &workers, gbd_worker, link)
        if (gb_map_take(&worker->blocks, block->id))
            gbd_process_order(worker->process, GB_ORDER_UNMAP,
                              &(gb_bytes){&block->id, sizeof block->id}, 1, -1);
}
