#include "backends/worker/resident.h"

#include <pthread.h>

#include "base/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gb_map residents;

static gb_status allocate(const gb_backend *backend, gb_slot *slot, const gb_operand *operand,
                          gb_memory **memory, gb_error *err)
{
    GB_TRY(backend->allocate(slot, operand->bits, memory, err));
    if (!gb_map_put(&residents, operand->id, *memory)) {
        backend->release(slot, *memory);
        return gb_out_of_memory(err);
    }
    /* An allocation is ordered on its own slot, and another may use the memory at once. */
    return backend->finish(slot, &(uint64_t){0}, err);
}

gb_status gb_resident_get(const gb_backend *backend, gb_slot *slot, const gb_operand *operand,
                          gb_memory **memory, gb_error *err)
{
    pthread_mutex_lock(&lock);
    *memory = gb_map_get(&residents, operand->id);
    gb_status status = *memory ? GB_OK : allocate(backend, slot, operand, memory, err);
    pthread_mutex_unlock(&lock);
    return status;
}

void gb_resident_evict(const gb_backend *backend, gb_slot *slot, uint64_t id)
{
    pthread_mutex_lock(&lock);
    gb_memory *memory = gb_map_take(&residents, id);
    pthread_mutex_unlock(&lock);
    if (memory)
        backend->release(slot, memory);
}
