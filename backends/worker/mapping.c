#include "backends/worker/mapping.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/worker/report.h"
#include "base/map.h"

/* Address space is free, so a guard also catches a write that is off by a few rows. */
#define GUARD (16 * GB_MIB)

typedef struct mapping {
    char *data;
    uint64_t size;
} mapping;

static gb_map mappings;

void gb_mapping_add(const gb_order_map *order, int fd)
{
    mapping *added = malloc(sizeof *added);
    char *span = mmap(NULL, order->size + 2 * GUARD, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int protection = order->writable ? PROT_READ | PROT_WRITE : PROT_READ;
    if (!added || span == MAP_FAILED ||
        mmap(span + GUARD, order->size, protection, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED ||
        !gb_map_put(&mappings, order->block, added))
        gb_worker_give_up("cannot map a block of memory");
    *added = (mapping){span + GUARD, order->size};
    close(fd);
}

void gb_mapping_remove(uint64_t block)
{
    mapping *removed = gb_map_take(&mappings, block);
    if (removed)
        munmap(removed->data - GUARD, removed->size + 2 * GUARD);
    free(removed);
}

void *gb_mapping_find(uint64_t block, uint64_t offset, uint64_t size)
{
    const mapping *found = gb_map_get(&mappings, block);
    return found && gb_range_fits(offset, size, found->size) ? found->data + offset : NULL;
}
