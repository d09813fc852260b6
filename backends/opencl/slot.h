/* The OpenCL backend's slots: an in-order command queue for each branch. */
#pragma once

#include "backends/opencl/opencl.h"

enum {
    GB_CL_POOL_SIZE = 16,
    GB_CL_HOST_VIEWS = 256,
};

struct gb_memory {
    cl_mem buffer;
    uint64_t capacity;
};

typedef struct gb_host_view {
    void *host;
    uint64_t size;
    cl_mem view;
} gb_host_view;

struct gb_slot {
    gb_device *device;
    cl_command_queue queue; /* the current one */
    cl_command_queue queues[GB_BRANCHES];
    unsigned used_queues; /* the set that `finish` must wait for */
    bool has_work;        /* on any of them */
    gb_timing *watched;
    gb_vec commands; /* those under way that have an event */
    gb_vec signals;  /* cl_event */

    gb_slot *twin;
    uint64_t twin_ns; /* that its launches have taken since `finish` */

    gb_vec views; /* cl_mem: that commands under way may still use */
    gb_memory *pool[GB_CL_POOL_SIZE];
    unsigned next_evicted;
    gb_host_view host_views[GB_CL_HOST_VIEWS];
};

/* memory.c */
gb_status gb_cl_allocate(gb_slot *slot, uint64_t size, gb_memory **memory, gb_error *err);
void gb_cl_release(gb_slot *slot, gb_memory *memory);
/* The cl_mem that a kernel gets for an array; NULL for an empty one. */
cl_int gb_cl_view(gb_slot *slot, gb_range range, cl_mem *view);
void gb_cl_release_views(gb_slot *slot);

/* queues.c */
gb_status gb_cl_open_slot(gb_device *device, gb_slot **slot, gb_error *err);
void gb_cl_watch(gb_slot *slot, gb_timing *timing);
gb_status gb_cl_branch(gb_slot *slot, unsigned index, gb_error *err);
gb_status gb_cl_signal(gb_slot *slot, gb_error *err);
gb_status gb_cl_wait(gb_slot *slot, size_t signal, gb_error *err);
gb_status gb_cl_finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err);
/* Where the next command puts its event; NULL if it needs none. `launch` is NULL for a copy. */
cl_event *gb_cl_event(gb_slot *slot, const gb_launch *launch);

/* commands.c */
gb_status gb_cl_copy(gb_slot *slot, gb_range to, gb_range from, gb_error *err);
gb_status gb_cl_zero(gb_slot *slot, gb_range range, gb_error *err);
gb_status gb_cl_launch(gb_slot *slot, const gb_launch *launch, gb_error *err);

/* twin.c */
uint64_t gb_cl_bulk(const gb_launch *launch);
bool gb_cl_suits_twin(const gb_slot *slot, const gb_launch *launch, const size_t group[3]);

/* blas.c */
bool gb_cl_has_sgemm(void);
gb_status gb_cl_sgemm(gb_slot *slot, const gb_launch *launch, gb_error *err);

/* What every module of this backend has in its table. */
#define GB_CL_COMMON_ENTRIES                                                                       \
    .version = GB_VERSION, .open_slot = gb_cl_open_slot, .compile = gb_cl_compile,                 \
    .load = gb_cl_load, .unload = gb_cl_unload, .launch = gb_cl_launch, .watch = gb_cl_watch,      \
    .branch = gb_cl_branch, .signal = gb_cl_signal, .wait = gb_cl_wait,                            \
    .allocate = gb_cl_allocate, .release = gb_cl_release, .copy = gb_cl_copy, .zero = gb_cl_zero
