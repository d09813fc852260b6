/* Finds a native kernel's factory: in a shared object, or among the built-in ones. */
#pragma once

#include "backends/backend.h"
#include "gpubridge_kernel.h"

typedef struct gb_plugin {
    gb_kernel_factory factory; /* what an older plugin lacks is NULL */
    void *library;
    int fd;
} gb_plugin;

/* Checks the factory's signature against the descriptor. Close the plugin even if this fails. */
gb_status gb_plugin_open(gb_plugin *plugin, const gb_source *source, gb_error *err);
void gb_plugin_close(gb_plugin *plugin);
