#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

gb_hash gb_hash_more(gb_hash so_far, const void *data, size_t size)
{
    XXH128_hash_t piece = XXH3_128bits(data, size);
    uint64_t both[] = {so_far.low, so_far.high, piece.low64, piece.high64};
    XXH128_hash_t hash = XXH3_128bits(both, sizeof both);
    return (gb_hash){hash.low64, hash.high64};
}

gb_hash_text gb_hash_show(gb_hash hash)
{
    gb_hash_text shown;
    snprintf(shown.text, sizeof shown.text, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    return shown;
}
