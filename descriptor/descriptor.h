/* A kernel's descriptor: what its file or builder said, parsed and found consistent. */
#pragma once

#include "base/file.h"
#include "descriptor/criteria.h"
#include "descriptor/param.h"

typedef enum gb_target {
    GB_TARGET_NONE,
    GB_TARGET_NATIVE,
    GB_TARGET_CUDA,
    GB_TARGET_OPENCL,
    GB_TARGET_OPENCL_CPU,
    GB_TARGETS,
} gb_target;

typedef struct gb_source_file {
    const char *name;
    gb_bytes content;
} gb_source_file;

/* One to three sizes, or with a rank of 0 none. */
typedef struct gb_extent {
    unsigned rank;
    gb_expr sizes[3];
} gb_extent;

/* Launch sizes. */
typedef struct gb_sizes {
    gb_extent group, total, offset;
    bool total_counts_groups;
} gb_sizes;

/* One parameter of the code: a declared one, or a struct of them. */
typedef struct gb_formal {
    unsigned first, count; /* among the descriptor's parameters */
    size_t size;           /* of a value; 0 for a pointer */
} gb_formal;

typedef struct gb_implementation {
    gb_target target;
    gb_source_file source; /* empty for a built-in native kernel */
    const gb_source_file *includes;
    size_t include_count;
    const char *entry, *options, *routine;
    gb_sizes sizes;
    gb_expr shared; /* bytes of dynamic shared memory, where `shared.text` is set */
    const gb_formal *formals;
    unsigned formal_count;
} gb_implementation;

typedef struct gb_descriptor {
    const char *id, *summary;
    gb_scope scope;
    const gb_param *params;
    unsigned param_count;
    const gb_expr *requirements;
    unsigned requirement_count;
    int batch;          /* the variable along which jobs fuse and split, or -1 */
    uint64_t max_batch; /* UINT64_MAX where the kernel sets none */
    uint64_t timeout, max_delay;
    uint64_t queue; /* 0 leaves it to the daemon */
    gb_criteria criteria;
    bool prints;                                          /* a source mentions printf */
    const gb_implementation *implementations[GB_TARGETS]; /* NULL where there is none */
} gb_descriptor;

/* The descriptor lives in the arena and points into `kernel`, which must last as long. */
gb_status gb_descriptor_parse(const Pb__Kernel *kernel, gb_arena *arena, gb_descriptor *descriptor,
                              gb_error *err);

/* The same in two halves, for a graph, which adds parameters and expressions between them. */
gb_status gb_descriptor_begin(const Pb__Kernel *kernel, gb_arena *arena, gb_descriptor *descriptor,
                              gb_params *params, gb_error *err);
gb_status gb_descriptor_finish(const Pb__Kernel *kernel, gb_descriptor *descriptor,
                               gb_params params, gb_error *err);

/* NULL if it has no such parameter. */
const gb_param *gb_descriptor_param(const gb_descriptor *descriptor, const char *name);

/* Parses a whole text of one to three sizes. */
gb_status gb_extent_parse(gb_scope *scope, const char *text, gb_extent *extent, gb_error *err);

/* The sizes that `wire` gives replace those in `sizes`. It may be NULL. */
gb_status gb_sizes_parse(const Pb__LaunchSizes *wire, gb_scope *scope, gb_sizes *sizes,
                         gb_error *err);

/* Where a field of this type lies in a struct whose earlier fields end at `end`. */
static inline size_t gb_field_offset(size_t end, gb_type type)
{
    return gb_round_up(end, gb_type_size(type));
}

/* The name of its section in a kernel file. */
const char *gb_target_name(gb_target target);
