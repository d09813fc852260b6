/* Native kernels: shared objects that gpubridge's CPU workers load.
 *
 * A plugin defines gb_kernel_entry and links nothing of gpubridge. Several worker processes may
 * each create the kernel; within one, calls come one at a time. A crash or an endless loop fails
 * only the job that caused it. */
#ifndef GPUBRIDGE_KERNEL_H
#define GPUBRIDGE_KERNEL_H

#include <stdio.h>

#include "gpubridge.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GB_KERNEL_ABI 1

/* Put before a function to compile it for AVX-512, AVX2 and plain x86-64, chosen at run time. On
 * Arm, NEON is always there and this does nothing. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define GB_SIMD __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define GB_SIMD
#endif

typedef void gb_range_fn(void *context, uint64_t begin, uint64_t end);

/* What the worker offers. It outlives the kernel. */
typedef struct gb_host {
    size_t size;
    unsigned threads;
    /* Covers [0, count) with ranges on all threads, and returns when they are done. Each range but
     * the last is a multiple of `grain` long. A call from within a range runs on that thread. */
    void (*parallel_for)(uint64_t count, uint64_t grain, gb_range_fn *body, void *context);
    /* Uninitialized memory, aligned to 64, until the next scratch or the end of execute. */
    void *(*scratch)(size_t size);
    /* Adds a line to the log that the caller gets. */
    void (*log)(const char *line);
} gb_host;

/* One argument, in the order of the kernel file. A scalar has rank 0 and one element. Arrays are
 * row-major and aligned to their type; `in` arrays are read-only. */
typedef struct gb_value {
    void *data;
    gb_type type;
    size_t rank;
    const uint64_t *shape;
    uint64_t count;
} gb_value;

typedef struct gb_estimate {
    uint64_t time_ns;
    uint64_t working_bytes;
} gb_estimate;

/* Only `size`, `signature` and `execute` are required.
 *
 * A failure's code goes to the caller. RESOURCE_EXHAUSTED and UNAVAILABLE mean trouble with the
 * device, and the job is tried again. ABORTED means that the process is no longer sound. */
typedef struct gb_kernel_factory {
    size_t size;
    /* The parameters' types, with "[]" after an array's: "f32 f32[] i32". A kernel file that
     * disagrees is refused. */
    const char *signature;
    gb_status (*create)(const gb_host *host, void **state, gb_error *err);
    gb_status (*warm_up)(void *state, gb_error *err);
    /* Checks what the descriptor cannot, such as that indices are in range. */
    gb_status (*validate)(void *state, const gb_value *args, gb_error *err);
    /* Answers a dry run. Only the inputs have data. */
    gb_estimate (*estimate)(void *state, const gb_value *args);
    gb_status (*execute)(void *state, const gb_host *host, const gb_value *args, gb_error *err);
    void (*destroy)(void *state);
} gb_kernel_factory;

/* Returns the factory for the kernel file's `entry`, or NULL. The worker supports every ABI up to
 * `abi`. */
GB_API const gb_kernel_factory *gb_kernel_entry(unsigned abi, const char *entry);

/* return gb_kernel_fail(err, GB_OUT_OF_RANGE, "index %d is past the end", index); */
#define gb_kernel_fail(err, code, ...)                                                             \
    (snprintf((err)->message, sizeof(err)->message, __VA_ARGS__), (gb_status)(code))

#ifdef __cplusplus
}
#endif

#endif
