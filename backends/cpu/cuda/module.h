/* What a CUDA kernel that is compiled for the host offers the CPU backend. C and C++ both read it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    GB_MOST_BLOCK_THREADS = 1024,
    GB_MOST_DYNAMIC_SHARED = 227 * 1024, /* as on the largest GPUs */
    GB_FIBER_STACK = 256 * 1024,
};

typedef struct gb_emulated_launch {
    unsigned grid[3], block[3];
    const void *const *args;
    /* For the calling thread: a stack for each thread of a block. NULL if there is no memory. */
    char *(*stacks)(void);
} gb_emulated_launch;

typedef struct gb_emulated_param {
    size_t size;
    char kind; /* 'p'ointer, 'i'nteger, 'r'eal, or '?' */
    size_t element_size;
    char element_kind;
} gb_emulated_param;

typedef struct gb_emulated_symbol {
    void *address;
    size_t size;
} gb_emulated_symbol;

typedef struct gb_emulated_kernel {
    unsigned param_count;
    const gb_emulated_param *params;
    /* Runs the blocks from `begin` to `end` of a gb_emulated_launch. Any thread. */
    void (*run)(void *launch, uint64_t begin, uint64_t end);
} gb_emulated_kernel;
