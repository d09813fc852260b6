/* Linear probing in a table that is at most half full and has no tombstones. */
#include "base/map.h"

#include <stdlib.h>

struct gb_map_entry {
    uint64_t key;
    void *value;
};

static size_t home_of(const gb_map *map, uint64_t key)
{
    return (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (map->capacity - 1);
}

/* The entry that holds the key, or the empty one where it would go. */
static struct gb_map_entry *find(const gb_map *map, uint64_t key)
{
    size_t at = home_of(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static bool grow(gb_map *map)
{
    gb_map larger = {.count = map->count, .capacity = GB_MAX(2 * map->capacity, 8)};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *find(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

void *gb_map_get(const gb_map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : NULL;
}

bool gb_map_put(gb_map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return false;
    struct gb_map_entry *entry = find(map, key);
    map->count += !entry->value;
    *entry = (struct gb_map_entry){key, value};
    return true;
}

void *gb_map_take(gb_map *map, uint64_t key)
{
    struct gb_map_entry *entry = map->count ? find(map, key) : NULL;
    if (!entry || !entry->value)
        return NULL;
    void *value = entry->value;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        size_t strayed = (at - home_of(map, map->entries[at].key)) & mask;
        if (strayed >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

void *gb_map_next(const gb_map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->entries[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void gb_map_free(gb_map *map)
{
    free(map->entries);
    *map = (gb_map){0};
}
