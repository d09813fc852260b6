/* A slot's streams, one for each branch, and the events that order and time them. */
#include <stdlib.h>

#include "backends/cuda/cuda.h"

typedef struct span {
    cudaEvent_t start, end; /* `end` is NULL if the work could not be enqueued */
    gb_timing *timing;
    bool is_launch;
} span;

gb_status gb_cuda_branch(gb_slot *slot, unsigned index, gb_error *err)
{
    if (!slot->streams[index])
        GB_CUDA_TRY(cudaStreamCreateWithFlags(&slot->streams[index], cudaStreamNonBlocking),
                    "create a stream", err);
    slot->stream = slot->streams[index];
    return GB_OK;
}

gb_status gb_cuda_open_slot(gb_device *device, gb_slot **out, gb_error *err)
{
    gb_slot *slot = *out = calloc(1, sizeof *slot);
    if (!slot)
        return gb_out_of_memory(err);
    slot->device = device;
    GB_CUDA_TRY(cudaSetDevice(device->ordinal), "open the device", err); /* for this thread */
    GB_TRY(gb_cuda_branch(slot, 0, err));
    return gb_staging_open(&slot->staging, slot->stream, err);
}

static gb_status record(gb_slot *slot, cudaEvent_t *event, gb_error *err)
{
    if (slot->events_used == slot->events.size / sizeof(cudaEvent_t)) {
        cudaEvent_t made;
        GB_CUDA_TRY(cudaEventCreateWithFlags(&made, 0), "create an event", err);
        slot->events.failed = false;
        gb_vec_append(&slot->events, &made, sizeof(cudaEvent_t));
        if (slot->events.failed)
            return gb_out_of_memory(err);
    }
    cudaEvent_t next = ((cudaEvent_t *)slot->events.data)[slot->events_used++];
    GB_CUDA_TRY(cudaEventRecord(next, slot->stream), "record an event", err);
    *event = next;
    return GB_OK;
}

void gb_cuda_watch(gb_slot *slot, gb_timing *timing)
{
    slot->watched = timing;
}

gb_status gb_cuda_begin(gb_slot *slot, bool is_launch, gb_error *err)
{
    span next = {.timing = slot->watched, .is_launch = is_launch};
    slot->span_open = is_launch || slot->watched;
    if (!slot->span_open)
        return GB_OK;
    slot->epoch = slot->spans.size ? slot->epoch : gb_now();
    GB_TRY(record(slot, &next.start, err));
    gb_vec_append(&slot->spans, &next, sizeof next);
    return slot->spans.failed ? gb_out_of_memory(err) : GB_OK;
}

gb_status gb_cuda_end(gb_slot *slot, gb_error *err)
{
    if (!slot->span_open)
        return GB_OK;
    span *spans = slot->spans.data;
    return record(slot, &spans[slot->spans.size / sizeof *spans - 1].end, err);
}

gb_status gb_cuda_signal(gb_slot *slot, gb_error *err)
{
    cudaEvent_t event;
    GB_TRY(record(slot, &event, err));
    gb_vec_append(&slot->signals, &event, sizeof(cudaEvent_t));
    return slot->signals.failed ? gb_out_of_memory(err) : GB_OK;
}

gb_status gb_cuda_wait(gb_slot *slot, size_t signal, gb_error *err)
{
    const cudaEvent_t *signals = slot->signals.data;
    return gb_cuda_check(cudaStreamWaitEvent(slot->stream, signals[signal], 0), "order nodes", err);
}

/* A failure here shows again when the streams are waited for. */
static void await_nodes(const span *spans, size_t count)
{
    for (const span *s = spans; s < spans + count; s++) {
        if (!s->timing || !s->end)
            continue;
        s->timing->awaited = true;
        if (cudaEventSynchronize(s->end) != cudaSuccess)
            return;
        s->timing->awaited = false;
    }
}

static int64_t ns_between(cudaEvent_t from, cudaEvent_t to)
{
    float ms = 0;
    return cudaEventElapsedTime(&ms, from, to) == cudaSuccess ? (int64_t)((double)ms * 1e6) : 0;
}

static void count_times(const gb_slot *slot, const span *spans, size_t count, uint64_t *launch_ns)
{
    for (const span *s = spans; s < spans + count && s->end; s++) {
        int64_t measured = ns_between(s->start, s->end);
        uint64_t took = (uint64_t)GB_MAX(measured, 0);
        *launch_ns += s->is_launch ? took : 0;
        if (s->timing) {
            uint64_t start = slot->epoch + (uint64_t)ns_between(spans->start, s->start);
            gb_timing_add(s->timing, start, start + took);
        }
    }
}

gb_status gb_cuda_finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err)
{
    const span *spans = slot->spans.data;
    size_t count = slot->spans.size / sizeof *spans;
    await_nodes(spans, count);
    cudaError_t side = cudaSuccess;
    for (size_t i = 1; i < GB_BRANCHES && side == cudaSuccess; i++)
        side = slot->streams[i] ? cudaStreamSynchronize(slot->streams[i]) : cudaSuccess;
    gb_status status = gb_staging_finish(&slot->staging, err);
    if (status == GB_OK && (status = gb_cuda_check(side, "wait for the device", err)) == GB_OK)
        count_times(slot, spans, count, launch_ns);
    gb_vec_clear(&slot->spans);
    gb_vec_clear(&slot->signals);
    slot->events_used = 0;
    return status;
}
