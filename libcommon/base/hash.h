/* XXH3, for cache keys, page checks and hash tables. It finds accidents, not forgeries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash128 {
    uint64_t low, high;
};

#define HASH128_HEX_SIZE 33

uint64_t hash64(const void *bytes, size_t size, uint64_t seed);
struct hash128 hash128(const void *bytes, size_t size);
void hash128_hex(struct hash128 hash, char hex[HASH128_HEX_SIZE]);

static inline bool hash128_equal(struct hash128 a, struct hash128 b)
{
    return a.low == b.low && a.high == b.high;
}
