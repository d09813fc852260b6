#include "daemon/memory/block.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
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
    munmap(block->data, block->size);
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

/* Takes `fd`, which is -1 with `errno` set if there is none. */
static gb_status map(int fd, uint64_t size, gbd_block **out, gb_error *err)
{
    owned_block *owned = fd >= 0 ? malloc(sizeof *owned) : NULL;
    void *data = owned ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (data == MAP_FAILED) {
        gb_status status =
            gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED, "cannot map %s of memory: %s",
                              gb_show_size(size).text, strerror(errno));
        free(owned);
        if (fd >= 0)
            close(fd);
        return status;
    }
    madvise(data, size, MADV_DONTFORK);
    owned->block = (gbd_block){.id = ++blocks.last_id,
                               .references = 1,
                               .fd = fd,
                               .data = data,
                               .size = size,
                               .writable = true};
    blocks.size += size;
    *out = &owned->block;
    return GB_OK;
}

/* The size of a memfd whose pages nobody can take from under a mapping, or 0. */
static uint64_t sealed_size(int fd)
{
    struct statfs system;
    struct stat info;
    fcntl(fd, F_ADD_SEALS,
          F_SEAL_SEAL); /* a later seal against writing would fail a worker's mmap */
    int seals = fcntl(fd, F_GET_SEALS);
    bool sound = seals >= 0 && (seals & F_SEAL_SHRINK) && (seals & F_SEAL_SEAL) &&
                 fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC && fstat(fd, &info) == 0;
    return sound ? (uint64_t)info.st_size : 0;
}

gb_status gbd_block_adopt(int fd, gbd_block **block, gb_error *err)
{
    uint64_t size = sealed_size(fd);
    if (size)
        return map(fd, size, block, err);
    close(fd);
    return gb_fail(err, GB_INVALID_ARGUMENT,
                   "a shared buffer must be a memfd with F_SEAL_SHRINK, and not empty");
}

void gbd_block_freeze(gbd_block *block)
{
    if (blocks.notify)
        blocks.notify(block);
    block->id = ++blocks.last_id;
    block->writable = block->reusable = false;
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

    GB_TRY(map(gb_memfd_new(size), size, out, err));
    (*out)->writable = writable;
    (*out)->reusable = true;
    (*out)->clean_for = GBD_ANY_CLIENT;
    (*out)->clean_size = size;
    return GB_OK;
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

bool gbd_block_is_clean(const gbd_block *block, uint64_t size, uint64_t client)
{
    return size <= block->clean_size && block->clean_for != GBD_NO_CLIENT &&
           (block->clean_for == GBD_ANY_CLIENT || block->clean_for == client);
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
