/* Device memory that stays between dispatches, and that every slot may use. */
#pragma once

#include "backends/control.h"

/* Allocates it on first use. Call this before anything is enqueued on the slot. */
gb_status gb_resident_get(const gb_backend *backend, gb_slot *slot, const gb_operand *operand,
                          gb_memory **memory, gb_error *err);

/* No dispatch may be using it. */
void gb_resident_evict(const gb_backend *backend, gb_slot *slot, uint64_t id);
