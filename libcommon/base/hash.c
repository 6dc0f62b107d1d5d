#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

/* Compiled in: a warm run would spend longer loading the shared library than hashing. */
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash64(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}

struct hash128 hash128(const void *bytes, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, size);

    return (struct hash128){hash.low64, hash.high64};
}

void hash128_hex(struct hash128 hash, char hex[HASH128_HEX_SIZE])
{
    snprintf(hex, HASH128_HEX_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
}
