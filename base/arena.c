#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_BLOCK = 1000, /* with its header, the largest that glibc serves from a thread's cache */
    LARGEST_BLOCK = 64 * 1024,
};

struct gb_arena_block {
    struct gb_arena_block *next;
    alignas(max_align_t) char data[];
};

static char *add_block(gb_arena *arena, size_t size)
{
    struct gb_arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    arena->taken += size;
    return block->data;
}

void *gb_arena_alloc_slowly(gb_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = gb_round_up(GB_MAX(size, 1), alignof(max_align_t));
    if (size > arena->room) {
        size_t block_size = GB_MIN(GB_MAX(arena->taken, FIRST_BLOCK), LARGEST_BLOCK);
        if (size > block_size / 2)
            return add_block(arena, size);
        char *block = add_block(arena, block_size);
        if (!block)
            return NULL;
        arena->next = block;
        arena->room = block_size;
    }
    void *piece = arena->next;
    arena->next += size;
    arena->room -= size;
    return piece;
}

void *gb_arena_zeroed(gb_arena *arena, size_t count, size_t size)
{
    size_t total = gb_multiply_saturating(count, size);
    void *items = gb_arena_alloc(arena, total);
    return items ? memset(items, 0, total) : NULL;
}

void *gb_arena_copy(gb_arena *arena, const void *data, size_t size)
{
    void *copy = gb_arena_alloc(arena, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *gb_arena_strndup(gb_arena *arena, const char *text, size_t length)
{
    char *copy = gb_arena_alloc(arena, length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *gb_arena_strdup(gb_arena *arena, const char *text)
{
    return gb_arena_strndup(arena, text, strlen(text));
}

char *gb_arena_printf(gb_arena *arena, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return NULL;
    char *copy = gb_arena_strdup(arena, text);
    free(text);
    return copy;
}

void *gb_arena_grow(gb_arena *arena, void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    if (!full)
        return items;
    void *larger = gb_arena_zeroed(arena, GB_MAX(2 * count, 1), size);
    return larger && count ? memcpy(larger, items, count * size) : larger;
}

bool gb_arena_push_string(gb_arena *arena, char ***items, size_t *count, const char *text)
{
    char **grown = gb_arena_grow(arena, *items, *count, sizeof *grown);
    char *copy = gb_arena_strdup(arena, text);
    if (!grown || !copy)
        return false;
    grown[(*count)++] = copy;
    *items = grown;
    return true;
}

void gb_arena_reserve(gb_arena *arena, size_t size)
{
    char *block = size > arena->room && size <= LARGEST_BLOCK ? add_block(arena, size) : NULL;
    if (block) {
        arena->next = block;
        arena->room = size;
    }
}

void gb_arena_absorb(gb_arena *to, gb_arena *from)
{
    struct gb_arena_block **end = &from->blocks;
    while (*end)
        end = &(*end)->next;
    *end = to->blocks;
    to->blocks = from->blocks;
    to->taken += from->taken;
    *from = (gb_arena){0};
}

void gb_arena_free(gb_arena *arena)
{
    while (arena->blocks) {
        struct gb_arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    *arena = (gb_arena){0};
}
