/* Host memory: memfds that the daemon holds, so that data outlives the workers that map it.
 *
 * Mapping memory and faulting its pages in costs more than most jobs do, so a block that falls free
 * waits in a pool, still mapped in every worker that has seen it. */
#pragma once

#include "base/error.h"
#include "base/list.h"

/* Of every array, as OpenCL asks for its widest type. */
#define GBD_ALIGNMENT UINT64_C(128)

/* In `clean_for`: memory that any client may see, and memory that none may. */
#define GBD_ANY_CLIENT UINT64_MAX
#define GBD_NO_CLIENT 0

typedef struct gbd_block {
    uint64_t id;
    unsigned references;
    int fd;
    uint8_t *data;
    uint64_t size;
    bool writable; /* by kernels */
    bool reusable; /* cleared when a worker may still be writing to it */

    /* Its last `clean_size` bytes hold nothing but zeros and the data of this client. */
    uint64_t clean_for, clean_size;

    struct gbd_slab *slab; /* that is being filled from it */
    gb_list pooled;
    uint64_t pooled_at;
} gbd_block;

typedef struct gbd_span {
    gbd_block *block; /* NULL if the span is empty */
    uint64_t offset, size;
} gbd_span;

/* Packs one client's small inputs into shared blocks. All zeros is empty. */
typedef struct gbd_slab {
    gbd_block *block; /* no reference: it goes when its last span does */
    uint64_t used;
} gbd_slab;

/* A block of at least `size` bytes, with one reference and whatever content it had. */
gb_status gbd_block_get(uint64_t size, bool writable, gbd_block **block, gb_error *err);

/* Makes a block of a memfd from elsewhere, after making sure that it cannot shrink. Takes `fd`. */
gb_status gbd_block_adopt(int fd, gbd_block **block, gb_error *err);

/* From now on, workers map it read-only. No dispatch may be using it. */
void gbd_block_freeze(gbd_block *block);

/* Whether the client may see its last `size` bytes. */
bool gbd_block_is_clean(const gbd_block *block, uint64_t size, uint64_t client);

/* Each accepts NULL. */
gbd_block *gbd_block_retain(gbd_block *block);
void gbd_block_release(gbd_block *block);

/* Room for an input, which kernels can only read. The span holds a reference. */
gb_status gbd_span_get(gbd_slab *slab, uint64_t size, gbd_span *span, gb_error *err);

static inline uint8_t *gbd_span_data(gbd_span span)
{
    return span.block ? span.block->data + span.offset : NULL;
}

/* Sets who is told that a block is about to go. */
void gbd_blocks_on_destroy(void (*notify)(const gbd_block *block));
