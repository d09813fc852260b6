/* One use of a buffer's host memory, in its turn among the jobs: a read, a write, or a clearing. */
#pragma once

#include "daemon/service/buffers.h"

typedef struct gbd_transfer gbd_transfer;

struct gbd_transfer {
    /* Set by the caller, over zeros. With no size, it only takes its turn. */
    uint64_t offset, size;
    bool writes;
    bool needs_content; /* even with no size */
    const void *from;   /* of a write; NULL writes zeros */
    void *to;           /* of a read */
    /* Called once, before anybody else gets at the buffer. `err` is NULL on success. */
    void (*done)(gbd_transfer *transfer, const gb_error *err);

    gbd_access access;
    gbd_hold hold;
    gbd_host_wait host_wait;
    gbd_task start;
    gbd_chore copy;
    bool copying;
};

/* Checks the range, and whether the buffer may be written. */
gb_status gbd_transfer_start(gbd_transfer *transfer, gbd_buffer *buffer, gb_error *err);

/* A range to write or read before the loop does anything else. NULL if that takes a transfer. */
uint8_t *gbd_transfer_directly(gbd_buffer *buffer, uint64_t offset, uint64_t size, bool writes);

/* Ends it with this error, unless its copy has begun and is about to end. */
void gbd_transfer_abandon(gbd_transfer *transfer, const gb_error *why);
