/* The sizes of a launch. */
#pragma once

#include "descriptor/binding.h"

typedef struct gb_geometry {
    uint32_t rank;
    uint64_t threads[3];
    uint64_t group[3]; /* zeros leave the choice to the backend */
    uint64_t offset[3];
    uint64_t shared; /* bytes */
} gb_geometry;

/* Sizes that take the place of an implementation's, with the variables that they are over. */
typedef struct gb_resizing {
    const gb_sizes *sizes;
    const int64_t *variables;
} gb_resizing;

/* `resizing` may be NULL. */
gb_status gb_binding_geometry(const gb_binding *binding, const gb_implementation *implementation,
                              const gb_resizing *resizing, gb_geometry *geometry, gb_error *err);

/* Checks each launch that a call can become, on any device, so that planning it cannot fail. */
gb_status gb_check_launches(const gb_descriptor *descriptor, const gb_binding *binding,
                            const gb_resizing *resizing, gb_error *err);

/* A fixed work-group size. False if there is none, or one that depends on the call. */
bool gb_fixed_group(const gb_sizes *sizes, uint64_t group[3]);
