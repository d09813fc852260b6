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

typedef struct gb_implementation {
    gb_target target;
    gb_source_file source; /* empty for a built-in native kernel */
    const gb_source_file *includes;
    size_t include_count;
    const char *entry, *options;
    gb_extent group, total;
    bool total_counts_groups;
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
    const gb_implementation *implementations[GB_TARGETS]; /* NULL where there is none */
} gb_descriptor;

/* The descriptor lives in the arena and points into `kernel`, which must last as long. */
gb_status gb_descriptor_parse(const Pb__Kernel *kernel, gb_arena *arena, gb_descriptor *descriptor,
                              gb_error *err);

/* NULL if it has no such parameter. */
const gb_param *gb_descriptor_param(const gb_descriptor *descriptor, const char *name);

/* Parses a whole text of one to three sizes. */
gb_status gb_extent_parse(gb_scope *scope, const char *text, gb_extent *extent, gb_error *err);

/* The name of its section in a kernel file. */
const char *gb_target_name(gb_target target);
