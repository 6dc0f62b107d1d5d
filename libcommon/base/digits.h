/*
 * Numbers as text, for the paths where printf would be most of the time. Each function needs
 * DIGITS_ROOM bytes at `out`, may scribble on all of them, and returns the end of what it wrote.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define DIGITS_ROOM 24

/* With no branch: each nibble is spread to a byte, then made a digit. */
static inline void put_eight_hex_digits(char *out, uint32_t value)
{
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    uint64_t nibbles = value;

    nibbles = (nibbles | nibbles << 16) & UINT64_C(0x0000ffff0000ffff);
    nibbles = (nibbles | nibbles << 8) & UINT64_C(0x00ff00ff00ff00ff);
    nibbles = (nibbles | nibbles << 4) & each_byte * 0x0f;

    uint64_t is_letter = (nibbles + each_byte * 6) >> 4 & each_byte;
    uint64_t digits = htobe64(nibbles + each_byte * '0' + is_letter * ('a' - '0' - 10));

    memcpy(out, &digits, sizeof digits);
}

/* As 0x1f. */
static inline char *put_hex(char *out, uint64_t value)
{
    unsigned digits = (unsigned)(67 - __builtin_clzll(value | 1)) / 4;
    uint64_t aligned = value << (64 - 4 * digits);

    out[0] = '0';
    out[1] = 'x';
    put_eight_hex_digits(out + 2, (uint32_t)(aligned >> 32));
    if (digits > 8)
        put_eight_hex_digits(out + 10, (uint32_t)aligned);
    return out + 2 + digits;
}

/* The four digits of a value below 10000, one in each byte, the first in the lowest. */
static inline uint32_t four_digits(uint32_t value)
{
    uint32_t pairs = value / 100 | value % 100 << 16;
    uint32_t tens = pairs * 103 >> 10 & 0x000f000f;

    return tens | (pairs - 10 * tens) << 8;
}

static inline char *put_digits(char *out, uint32_t digits, unsigned skipped)
{
    uint32_t characters = htole32((digits | 0x30303030) >> (8 * skipped));

    memcpy(out, &characters, sizeof characters);
    return out + 4 - skipped;
}

char *put_large_decimal(char *out, uint64_t value);

static inline char *put_decimal(char *out, uint64_t value)
{
    if (value >= 10000)
        return put_large_decimal(out, value);

    uint32_t digits = four_digits((uint32_t)value);

    return put_digits(out, digits, (unsigned)__builtin_ctz(digits | 1U << 24) / 8);
}
