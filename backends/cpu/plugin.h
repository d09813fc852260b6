/* Finds a native kernel's factory: in a shared object, or among the built-in ones. */
#pragma once

#include "backends/backend.h"
#include "gpubridge_kernel.h"

/* A shared object, loaded from memory. All zeros is closed. */
typedef struct gb_library {
    void *handle;
    int fd; /* 0 if it has none, which in a worker is standard input */
} gb_library;

/* Close it even if this fails. */
gb_status gb_library_open(gb_library *library, gb_source_file file, gb_error *err);
void gb_library_close(gb_library *library);

typedef struct gb_plugin {
    gb_kernel_factory factory; /* what an older plugin lacks is NULL */
    gb_library library;
} gb_plugin;

/* Checks the factory's signature against the descriptor. Close its library even if this fails. */
gb_status gb_plugin_open(gb_plugin *plugin, const gb_source *source, gb_error *err);
