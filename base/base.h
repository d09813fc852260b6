/* What nearly every file needs: sizes, time and a few macros. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#define GB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define GB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GB_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GB_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The struct of `type` whose `member` is at `pointer`. */
#define GB_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define GB_KIB UINT64_C(1024)
#define GB_MIB (1024 * GB_KIB)
#define GB_GIB (1024 * GB_MIB)

/* Times and durations are nanoseconds; times are on the monotonic clock. */
#define GB_US UINT64_C(1000)
#define GB_MS (1000 * GB_US)
#define GB_SECOND (1000 * GB_MS)
#define GB_NEVER UINT64_MAX

static inline uint64_t gb_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * GB_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t gb_add_saturating(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t gb_multiply_saturating(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t gb_divide_up(uint64_t value, uint64_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline uint64_t gb_round_up(uint64_t value, uint64_t unit)
{
    return gb_multiply_saturating(gb_divide_up(value, unit), unit);
}

static inline bool gb_range_fits(uint64_t offset, uint64_t length, uint64_t size)
{
    return offset <= size && length <= size - offset;
}

static inline uint64_t gb_bit(unsigned index)
{
    return UINT64_C(1) << index;
}

/* For libraries whose structs lack `const` on data that they only read. */
static inline void *gb_unconst(const void *pointer)
{
    union {
        const void *in;
        void *out;
    } cast = {pointer};
    return cast.out;
}
