#include "daemon/memory/block.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "daemon/config.h"
#include "daemon/loop/loop.h"

#define SMALLEST_BLOCK (16 * GB_KIB)
#define SLAB_SIZE (1 * GB_MIB)
#define POOL_LIFETIME (2 * GB_SECOND)
#define LARGEST_POOL (1 * GB_GIB)

enum {
    MOST_POOLED = 512
};

typedef struct owned_block {
    gbd_block block;
    gbd_chore unmapping;
} owned_block;

static struct {
    gb_list pool; /* the most recently used first */
    uint64_t pool_count, pool_size;
    uint64_t size, last_id;
    gbd_timer trim;
    void (*notify)(const gbd_block *block);
} blocks = {.pool = {&blocks.pool, &blocks.pool}};

static void unmap(gbd_chore *chore)
{
    const gbd_block *block = &GB_OWNER(chore, owned_block, unmapping)->block;
    if (block->data)
        munmap(block->data, block->size);
    if (block->fd >= 0)
        close(block->fd);
}

static void unmapped(gbd_chore *chore)
{
    free(GB_OWNER(chore, owned_block, unmapping));
}

static void destroy(gbd_block *block)
{
    if (blocks.notify)
        blocks.notify(block);
    blocks.size -= block->size;
    gbd_chore_start(&GB_OWNER(block, owned_block, block)->unmapping, block->size, unmap, unmapped);
}

static gbd_block *unpool(gbd_block *block)
{
    gb_list_remove(&block->pooled);
    blocks.pool_count--;
    blocks.pool_size -= block->size;
    return block;
}

static gbd_block *oldest_pooled(void)
{
    return gb_list_empty(&blocks.pool) ? NULL : GB_OWNER(blocks.pool.prev, gbd_block, pooled);
}

static void trim_pool(gbd_timer *timer)
{
    uint64_t now = gb_now();
    gbd_block *oldest;
    while ((oldest = oldest_pooled()) && oldest->pooled_at + POOL_LIFETIME <= now)
        destroy(unpool(oldest));
    if (oldest)
        gbd_timer_set(timer, now + POOL_LIFETIME, trim_pool);
    else
        malloc_trim(0); /* the daemon has gone quiet */
}

/* Rounds up by at most a quarter, so that blocks come in few sizes. */
static uint64_t size_class(uint64_t size)
{
    if (size <= SMALLEST_BLOCK)
        return SMALLEST_BLOCK;
    return gb_round_up(size, GB_MAX(gb_bit(61 - (unsigned)__builtin_clzll(size)), SMALLEST_BLOCK));
}

static bool map_new(gbd_block *block)
{
    block->fd = memfd_create("gpubridge", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Sealed, so that no worker can cut the memory from under the daemon. */
    if (block->fd < 0 || ftruncate(block->fd, (off_t)block->size) != 0 ||
        fcntl(block->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *data = mmap(NULL, block->size, PROT_READ | PROT_WRITE, MAP_SHARED, block->fd, 0);
    if (data == MAP_FAILED)
        return false;
    block->data = data;
    madvise(data, block->size, MADV_DONTFORK);
    return true;
}

static gb_status create(uint64_t size, bool writable, gbd_block **out, gb_error *err)
{
    /* Quotas count what jobs ask for. This bounds what rounding and part-used slabs add. */
    uint64_t limit = gbd_settings->limits.total.bytes;
    limit += limit / 2 + 256 * GB_MIB;
    while (!gb_range_fits(blocks.size, size, limit) && oldest_pooled())
        destroy(unpool(oldest_pooled()));
    if (!gb_range_fits(blocks.size, size, limit))
        return gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED, "the daemon's shared memory is full");

    owned_block *owned = malloc(sizeof *owned);
    if (!owned)
        return gb_out_of_memory(err);
    gbd_block *block = &owned->block;
    *block = (gbd_block){.id = ++blocks.last_id,
                         .references = 1,
                         .size = size,
                         .writable = writable,
                         .reusable = true,
                         .clean_for = GBD_ANY_CLIENT,
                         .clean_size = size};
    blocks.size += size;
    if (map_new(block)) {
        *out = block;
        return GB_OK;
    }
    gb_status status = gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED, "cannot get %s of memory: %s",
                                         gb_show_size(size).text, strerror(errno));
    destroy(block);
    return status;
}

gb_status gbd_block_get(uint64_t size, bool writable, gbd_block **out, gb_error *err)
{
    size = size_class(size);
    gb_list_each (block, &blocks.pool, gbd_block, pooled) {
        if (block->size == size && block->writable == writable) {
            *out = gbd_block_retain(unpool(block));
            return GB_OK;
        }
    }
    return create(size, writable, out, err);
}

gbd_block *gbd_block_retain(gbd_block *block)
{
    if (block)
        block->references++;
    return block;
}

static void leave_slab(gbd_block *block)
{
    if (block && block->slab) {
        *block->slab = (gbd_slab){0};
        block->slab = NULL;
    }
}

void gbd_block_release(gbd_block *block)
{
    if (!block || --block->references)
        return;
    leave_slab(block);
    if (!block->reusable || block->size > LARGEST_POOL / 2) {
        destroy(block);
        return;
    }
    block->pooled_at = gb_now();
    gb_list_prepend(&blocks.pool, &block->pooled);
    blocks.pool_count++;
    blocks.pool_size += block->size;
    if (!blocks.trim.fire)
        gbd_timer_set(&blocks.trim, block->pooled_at + POOL_LIFETIME, trim_pool);
    while (blocks.pool_count > MOST_POOLED || blocks.pool_size > LARGEST_POOL)
        destroy(unpool(GB_OWNER(blocks.pool.prev, gbd_block, pooled)));
}

gb_status gbd_span_get(gbd_slab *slab, uint64_t size, gbd_span *span, gb_error *err)
{
    *span = (gbd_span){.size = size};
    if (!size)
        return GB_OK;
    if (size > SLAB_SIZE / 4)
        return gbd_block_get(size, false, &span->block, err);
    if (slab->block && gb_range_fits(slab->used, size, SLAB_SIZE)) {
        span->block = gbd_block_retain(slab->block);
    } else {
        GB_TRY(gbd_block_get(SLAB_SIZE, false, &span->block, err));
        leave_slab(slab->block);
        *slab = (gbd_slab){span->block, 0};
        span->block->slab = slab;
    }
    span->offset = slab->used;
    slab->used += gb_round_up(size, GBD_ALIGNMENT);
    return GB_OK;
}

void gbd_blocks_on_destroy(void (*notify)(const gbd_block *block))
{
    blocks.notify = notify;
}
