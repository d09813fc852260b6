/* A 128-bit hash that names content and notices damage. It is no defence against an adversary. */
#pragma once

#include "base/base.h"

typedef struct gb_hash {
    uint64_t low, high;
} gb_hash;

/* The hash of a series of pieces: start from all zeros, and add each in turn. */
gb_hash gb_hash_more(gb_hash so_far, const void *data, size_t size);

typedef struct gb_hash_text {
    char text[33];
} gb_hash_text;

gb_hash_text gb_hash_show(gb_hash hash);
