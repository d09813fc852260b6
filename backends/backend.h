/* What a backend is: one table, exported by a module that a worker process loads.
 *
 * A backend knows nothing of the daemon. Sizes and argument counts are checked before they get
 * here. The code of a failure says who is at fault, and so what happens next:
 *
 *   RESOURCE_EXHAUSTED  the device is short of something; the job is tried again
 *   UNAVAILABLE         the device is lost; the worker is replaced and the job tried again
 *   ABORTED             the kernel faulted and the process is unsound; the worker is replaced
 *   UNIMPLEMENTED       from `compile`: the kernel may be right, but is not for this device
 *   any other           the job or its source is wrong, and fails at once */
#pragma once

#include "descriptor/geometry.h"
#include "descriptor/timing.h"

/* Each backend defines these for itself. */
typedef struct gb_device gb_device;
typedef struct gb_program gb_program;
typedef struct gb_slot gb_slot;
typedef struct gb_memory gb_memory;

/* Plain data, since it travels to the daemon. */
typedef struct gb_device_facts {
    char provider[48];
    char backend[16];
    char name[128];
    char uuid[48];           /* the same for each view of one piece of hardware; "" if unknown */
    char toolchain[192];     /* all that a compiled kernel depends on, besides its source */
    char capabilities[4096]; /* words with spaces between them */
    char lacks[128];         /* why it does not run CUDA C, if it might have; or "" */
    uint64_t memory_size;
    uint32_t index;  /* within its provider */
    uint32_t target; /* the gb_target that it runs best */
    uint32_t is_gpu;
    uint32_t unified;   /* kernels work on host memory in place */
    uint32_t runs_cuda; /* it also takes CUDA C, for a kernel that has nothing better */
} gb_device_facts;

/* The UUID of every device that is the host's own processor. */
#define GB_HOST_UUID "host"

typedef struct gb_source {
    const gb_descriptor *descriptor;
    const gb_implementation *implementation;
    const char *text; /* with its headers in place; NULL for a native kernel */
} gb_source;

/* Host memory, or where `memory` is set a part of the device's. */
typedef struct gb_range {
    void *host;
    gb_memory *memory;
    uint64_t offset, size;
} gb_range;

typedef struct gb_launch_arg {
    uint64_t bits;  /* of a scalar */
    gb_range range; /* of an array; only the size, for a local one */
    const uint64_t *shape;
} gb_launch_arg;

typedef struct gb_launch {
    gb_program *program;
    const gb_descriptor *descriptor;
    const gb_implementation *implementation;
    const gb_launch_arg *args; /* one for each parameter */
    gb_geometry geometry;      /* never empty, but for a native kernel */
    gb_vec *log;               /* for the caller of the job */
} gb_launch;

typedef struct gb_backend {
    const char *version; /* GB_VERSION */
    bool hotplug;        /* devices can appear later */

    /* Appends a gb_device_facts for each device. With none, says why. */
    gb_status (*probe)(gb_vec *facts, gb_error *err);

    /* A device and its slots last as long as the process. */
    gb_status (*open)(const gb_device_facts *facts, gb_device **device, gb_error *err);
    /* Called on the slot's own thread. */
    gb_status (*open_slot)(gb_device *device, gb_slot **slot, gb_error *err);

    /* Does all the slow work, and appends what `load` needs to `binary`. It is cached on disk.
     * A native kernel never comes here. */
    gb_status (*compile)(gb_device *device, const gb_source *source, gb_vec *binary, gb_vec *log,
                         gb_error *err);
    /* Checks the kernel's parameters against the descriptor, which outlives the program. Slots on
     * other threads may be running meanwhile, and will share the program. */
    gb_status (*load)(gb_device *device, const gb_source *source, gb_bytes binary,
                      gb_program **program, gb_error *err);
    void (*unload)(gb_program *program);

    /* These enqueue work on a slot, in order, and may block. Host memory that they name stays as
     * it is until `finish`, which follows even after a failure. */
    gb_status (*launch)(gb_slot *slot, const gb_launch *launch, gb_error *err);
    /* Waits for all of it, and says how long the launches took. */
    gb_status (*finish)(gb_slot *slot, uint64_t *launch_ns, gb_error *err);

    /* Validates and estimates a launch in place of running it. May be NULL. */
    gb_status (*estimate)(const gb_launch *launch, uint64_t *ns, uint64_t *working_bytes,
                          gb_error *err);

    /* The next four are for a backend whose work may outlast the call that enqueues it.
     *
     * `finish` adds the work that follows to `timing`, which may be NULL. It waits for such work in
     * order, with `awaited` set meanwhile. */
    void (*watch)(gb_slot *slot, gb_timing *timing);
    /* Work goes to one of GB_BRANCHES queues, which may overlap. Copies to and from the host stay
     * on the first. A signal follows all that is on its queue; signals count from 0 after `finish`.
     */
    gb_status (*branch)(gb_slot *slot, unsigned index, gb_error *err);
    gb_status (*signal)(gb_slot *slot, gb_error *err);
    gb_status (*wait)(gb_slot *slot, size_t signal, gb_error *err);

    /* Only for devices that are not `unified`. */
    gb_status (*allocate)(gb_slot *slot, uint64_t size, gb_memory **memory, gb_error *err);
    void (*release)(gb_slot *slot, gb_memory *memory);
    /* For those too, where one side is device memory; and for any backend that can `watch`. */
    gb_status (*copy)(gb_slot *slot, gb_range to, gb_range from, gb_error *err);
    gb_status (*zero)(gb_slot *slot, gb_range range, gb_error *err);
} gb_backend;

GB_API extern const gb_backend gb_backend_table;

/* Writes a UUID's sixteen bytes in its usual form. */
void gb_uuid_show(const unsigned char bytes[16], char text[48]);

/* The bytes of a parameter that is passed by value. A struct is put together in `room`. */
const void *gb_formal_value(const gb_launch *launch, const gb_formal *formal, void *room);

/* The sizes of a launch of the `sgemm` routine. */
typedef struct gb_gemm {
    uint64_t m, k, n;
    bool suits_blas; /* the shapes agree, and none is 0 or too large */
} gb_gemm;

gb_gemm gb_gemm_of(const gb_launch *launch);

/* A launch in CUDA's terms, if it is within CUDA's limits. */
gb_status gb_cuda_dimensions(const gb_geometry *geometry, size_t most_shared, unsigned grid[3],
                             unsigned block[3], gb_error *err);

/* Whether an argument fits its `__constant__` array. */
gb_status gb_check_symbol(const gb_launch *launch, unsigned index, size_t size, gb_error *err);

/* The error for a kernel whose parameter count differs from its descriptor's. */
gb_status gb_wrong_param_count(const gb_source *source, size_t found, gb_error *err);

/* The error for one whose formal at `index` differs; `found` describes what the kernel has. */
gb_status gb_wrong_param(const gb_source *source, unsigned index, const char *found, gb_error *err);
