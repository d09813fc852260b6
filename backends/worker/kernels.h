/* The kernels that the daemon has defined in this worker, and the disk cache of their binaries. */
#pragma once

#include <pthread.h>

#include "backends/control.h"

/* The one device of this process. */
typedef struct gb_worker {
    const gb_backend *backend;
    const char *cache_folder;
    gb_device_facts facts;
    gb_device *device;
} gb_worker;

typedef struct gb_defined {
    gb_arena arena;
    gb_descriptor descriptor;
    const gb_implementation *implementation;
    pthread_mutex_t loading;
    gb_program *program; /* NULL until loaded */
} gb_defined;

/* These three are for the thread that is reading orders. */
void gb_kernels_define(const gb_order_define *order, gb_bytes packed);
void gb_kernels_forget(const gb_worker *worker, uint64_t id);
gb_defined *gb_kernels_find(uint64_t id);

/* Loads the kernel unless it is loaded, and compiles it unless the cache has it. Any thread. */
gb_status gb_kernels_load(const gb_worker *worker, gb_defined *kernel, gb_vec *log, gb_error *err);
