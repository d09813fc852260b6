/* What the files of the CUDA backend share. */
#pragma once

#include "backends/backend.h"
#include "backends/cuda/staging.h"

struct gb_device {
    int ordinal;
    int architecture;
    size_t most_shared; /* bytes in a block */
    bool has_pool;
};

struct gb_slot {
    const gb_device *device;
    cudaStream_t stream; /* the current one */
    cudaStream_t streams[GB_BRANCHES];
    gb_staging staging; /* on the first stream */

    gb_timing *watched;
    gb_vec spans;   /* of the work under way that is timed */
    bool span_open; /* the last has no end yet */
    uint64_t epoch; /* when the first of them was enqueued */
    gb_vec signals; /* cudaEvent_t */
    gb_vec events;  /* cudaEvent_t: all that it has made */
    size_t events_used;
    struct cublasContext *blas;
};

/* A gb_memory is a device pointer under another name. */
static inline char *gb_cuda_address(gb_range range)
{
    return range.memory ? (char *)range.memory + range.offset : NULL;
}

/* streams.c */
gb_status gb_cuda_open_slot(gb_device *device, gb_slot **slot, gb_error *err);
void gb_cuda_watch(gb_slot *slot, gb_timing *timing);
gb_status gb_cuda_branch(gb_slot *slot, unsigned index, gb_error *err);
gb_status gb_cuda_signal(gb_slot *slot, gb_error *err);
gb_status gb_cuda_wait(gb_slot *slot, size_t signal, gb_error *err);
gb_status gb_cuda_finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err);
/* Around each piece of work, to time it if anybody asks. */
gb_status gb_cuda_begin(gb_slot *slot, bool is_launch, gb_error *err);
gb_status gb_cuda_end(gb_slot *slot, gb_error *err);

/* program.c */
gb_status gb_cuda_compile(gb_device *device, const gb_source *source, gb_vec *binary, gb_vec *log,
                          gb_error *err);
gb_status gb_cuda_load(gb_device *device, const gb_source *source, gb_bytes binary,
                       gb_program **program, gb_error *err);
void gb_cuda_unload(gb_program *program);
gb_status gb_cuda_launch(gb_slot *slot, const gb_launch *launch, gb_error *err);

/* blas.c */
bool gb_cuda_has_sgemm(void);
gb_status gb_cuda_sgemm(gb_slot *slot, const gb_launch *launch, gb_error *err);
