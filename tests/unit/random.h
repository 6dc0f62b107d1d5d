/* Seeded random numbers, so that a property test fails the same way every time. */
#pragma once

#include <stdint.h>

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);

    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return random_next(state) % limit;
}

/* A number of at most `bits` bits, from 0 to 64. */
static inline uint64_t random_bits(uint64_t *state, uint64_t bits)
{
    return bits ? random_next(state) >> (64 - bits) : 0;
}
