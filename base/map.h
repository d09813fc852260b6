/* A hash table from 64-bit keys to pointers that are not NULL. All zeros is empty. */
#pragma once

#include "base/base.h"

typedef struct gb_map {
    struct gb_map_entry *entries;
    size_t count, capacity;
} gb_map;

void *gb_map_get(const gb_map *map, uint64_t key);

/* Adds or replaces. False when out of memory. */
bool gb_map_put(gb_map *map, uint64_t key, void *value);

/* Removes the key and returns its value, or NULL. */
void *gb_map_take(gb_map *map, uint64_t key);

/* Visits each value, from a cursor of 0 until NULL. The map must not change meanwhile. */
void *gb_map_next(const gb_map *map, size_t *cursor);

void gb_map_free(gb_map *map);
