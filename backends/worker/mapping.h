/* The blocks of host memory that the daemon has shared with this worker. */
#pragma once

#include "backends/control.h"

/* Takes the descriptor. Guard pages around each block make a stray access trap. */
void gb_mapping_add(const gb_order_map *order, int fd);
void gb_mapping_remove(uint64_t block);

/* The address of a range in a block, or NULL if there is no such range. */
void *gb_mapping_find(uint64_t block, uint64_t offset, uint64_t size);
