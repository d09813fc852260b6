/* CUDA C on the host: compiled by g++ against the headers of cuda/, and run block by block. */
#pragma once

#include "backends/cpu/cuda/module.h"
#include "backends/cpu/plugin.h"

typedef struct gb_emulation {
    gb_library library;
    const gb_emulated_kernel *kernel;
    const gb_emulated_symbol *symbols;
} gb_emulation;

/* Adds the capability to the facts, or the reason that it is absent. */
void gb_emulation_probe(gb_device_facts *facts);

gb_status gb_emulation_compile(gb_device *device, const gb_source *source, gb_vec *binary,
                               gb_vec *log, gb_error *err);

/* Close the library even if this fails. */
gb_status gb_emulation_load(gb_emulation *emulation, const gb_source *source, gb_bytes binary,
                            gb_error *err);
gb_status gb_emulation_run(const gb_emulation *emulation, const gb_launch *launch, gb_error *err);
