/* Memory that is handed out piece by piece and freed all at once. All zeros is an empty arena. */
#pragma once

#include <stdalign.h>

#include "base/base.h"

typedef struct gb_arena {
    struct gb_arena_block *blocks;
    char *next;
    size_t room;
    size_t taken; /* from malloc, in all */
} gb_arena;

/* An arena that starts with the caller's memory, which must be aligned as malloc's is. */
static inline gb_arena gb_arena_in(void *memory, size_t size)
{
    return (gb_arena){.next = memory, .room = size};
}

void *gb_arena_alloc_slowly(gb_arena *arena, size_t size);

/* Each returns NULL when out of memory. */
static inline void *gb_arena_alloc(gb_arena *arena, size_t size)
{
    size_t rounded = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!rounded || rounded > arena->room)
        return gb_arena_alloc_slowly(arena, size);
    arena->next += rounded;
    arena->room -= rounded;
    return arena->next - rounded;
}

void *gb_arena_zeroed(gb_arena *arena, size_t count, size_t size);
void *gb_arena_copy(gb_arena *arena, const void *data, size_t size);
char *gb_arena_strndup(gb_arena *arena, const char *text, size_t length);
char *gb_arena_strdup(gb_arena *arena, const char *text);
char *gb_arena_printf(gb_arena *arena, const char *format, ...) GB_PRINTF(2);

/* Makes room for one more item in an array that only this function has grown. */
void *gb_arena_grow(gb_arena *arena, void *items, size_t count, size_t size);

/* Appends a copy of `text` to such an array of strings. */
bool gb_arena_push_string(gb_arena *arena, char ***items, size_t *count, const char *text);

/* Lets the next pieces, of about this size in all, share one allocation. */
void gb_arena_reserve(gb_arena *arena, size_t size);

/* Makes all of `from` part of `to`, and leaves it empty. */
void gb_arena_absorb(gb_arena *to, gb_arena *from);

/* Leaves the arena empty and usable. */
void gb_arena_free(gb_arena *arena);
