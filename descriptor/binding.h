/* Checks a call's arguments against a descriptor, and derives every size from them. */
#pragma once

#include "descriptor/descriptor.h"
#include "proto/types.h"

/* An argument as the caller gave it. */
typedef struct gb_given {
    const char *name;
    enum {
        GB_GIVEN_NUMBER,
        GB_GIVEN_DATA,
        GB_GIVEN_ROOM,     /* what the caller expects of an `out` array */
        GB_GIVEN_ANY_ROOM, /* the same, with only the type to check */
    } kind;
    gb_number number;
    gb_type type;
    size_t rank;
    const uint64_t *shape;
    uint64_t size; /* of the data, in bytes */
} gb_given;

/* The caller supplies both arrays. */
typedef struct gb_binding {
    int64_t *variables; /* one for each name in the descriptor's scope */
    uint64_t *words;    /* one for each parameter: a scalar's bits, or an array's size in bytes */
    bool batch_omitted; /* the caller left the batch dimension off, to mean one slice */
} gb_binding;

/* Room for the binding of any descriptor. */
typedef struct gb_any_binding {
    int64_t variables[GB_MAX_VARIABLES];
    uint64_t words[GB_MAX_PARAMS];
} gb_any_binding;

/* Checks each argument by itself, and sets `matched[i]` to the one for parameter i, or to NULL. */
gb_status gb_match(const gb_descriptor *descriptor, const gb_given *given, size_t count,
                   const gb_given **matched, gb_error *err);

/* The same, and then checks them together. */
gb_status gb_bind(const gb_descriptor *descriptor, const gb_given *given, size_t count,
                  const gb_given **matched, gb_binding *binding, gb_error *err);

/* The same call with another number of slices, derived and checked anew. */
gb_status gb_rebind(const gb_descriptor *descriptor, const gb_binding *from, uint64_t slices,
                    gb_binding *to, gb_error *err);

/* The size of the batch dimension; 1 for a kernel that has none. */
uint64_t gb_binding_slices(const gb_descriptor *descriptor, const gb_binding *binding);

/* Whether two calls agree in all but their slices and the content of their arrays. */
bool gb_bindings_agree(const gb_descriptor *descriptor, const gb_binding *a, const gb_binding *b);

/* Writes the dimensions of the array with this index. */
void gb_binding_shape(const gb_descriptor *descriptor, const gb_binding *binding, unsigned index,
                      uint64_t *shape);
