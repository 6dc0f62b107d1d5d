/*
 * Numbers to and from text, for the paths where libc would be most of the time. Each put_ function
 * needs DIGITS_ROOM bytes at `out`, may scribble on all of them, and returns the end of its text.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define DIGITS_ROOM 24
#define EACH_BYTE UINT64_C(0x0101010101010101)

/* Eight characters, the first in the lowest byte. */
static inline uint64_t load_eight(const char *characters)
{
    uint64_t eight;

    memcpy(&eight, characters, sizeof eight);
    return le64toh(eight);
}

/* Of bytes below 0x80, sets the top bit of those from `low` to `high`. */
static inline uint64_t bytes_between(uint64_t eight, unsigned low, unsigned high)
{
    return (eight + EACH_BYTE * (0x80 - low)) & ~(eight + EACH_BYTE * (0x7f - high));
}

/* Has the top bit of each byte that is no hex digit, and no other bit. */
static inline uint64_t non_hex_bytes(uint64_t eight)
{
    uint64_t ascii = eight & EACH_BYTE * 0x7f;
    uint64_t hex =
        bytes_between(ascii, '0', '9') | bytes_between(ascii | EACH_BYTE * 0x20, 'a', 'f');

    return (~hex | eight) & EACH_BYTE * 0x80;
}

/* The value of eight hex digits. Any other character spoils only its own four bits. */
static inline uint32_t eight_hex_digits_value(uint64_t eight)
{
    uint64_t nibbles =
        ((eight & EACH_BYTE * 0x0f) + (eight >> 6 & EACH_BYTE) * 9) & EACH_BYTE * 0x0f;

    nibbles = (nibbles << 4 | nibbles >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    nibbles = (nibbles << 8 | nibbles >> 16) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(nibbles << 16 | nibbles >> 32);
}

/* With no branch: each nibble is spread to a byte, then made a digit. */
static inline void put_eight_hex_digits(char *out, uint32_t value)
{
    uint64_t nibbles = value;

    nibbles = (nibbles | nibbles << 16) & UINT64_C(0x0000ffff0000ffff);
    nibbles = (nibbles | nibbles << 8) & UINT64_C(0x00ff00ff00ff00ff);
    nibbles = (nibbles | nibbles << 4) & EACH_BYTE * 0x0f;

    uint64_t is_letter = (nibbles + EACH_BYTE * 6) >> 4 & EACH_BYTE;
    uint64_t digits = htobe64(nibbles + EACH_BYTE * '0' + is_letter * ('a' - '0' - 10));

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
