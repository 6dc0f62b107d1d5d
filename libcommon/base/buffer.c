#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

/* Eight hex digits at once, with no branch: each nibble is spread to a byte, then made a digit. */
static void put_eight_digits(char *out, uint32_t value)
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

void buffer_add_hex(struct buffer *buffer, uint64_t value)
{
    unsigned digits = (unsigned)(67 - __builtin_clzll(value | 1)) / 4;
    uint64_t aligned = value << (64 - 4 * digits);
    char *out = buffer_room(buffer, 18);

    out[0] = '0';
    out[1] = 'x';
    put_eight_digits(out + 2, (uint32_t)(aligned >> 32));
    if (digits > 8)
        put_eight_digits(out + 10, (uint32_t)aligned);
    buffer->size += 2 + digits;
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value)
{
    if (value >= 10000)
        buffer_add_decimal(buffer, value / 10000);

    /* Four digits are made whatever the value, and the leading zeros shifted out. */
    uint32_t low = (uint32_t)(value % 10000);
    uint32_t digits = low / 1000 | (low / 100 % 10) << 8 | (low / 10 % 10) << 16 | (low % 10) << 24;
    unsigned zeros = value >= 10000 ? 0 : (unsigned)__builtin_ctz(digits | 1U << 24) / 8;
    uint32_t characters = htole32((digits | 0x30303030) >> (8 * zeros));

    memcpy(buffer_room(buffer, 4), &characters, 4);
    buffer->size += 4 - zeros;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    if (length <= 0)
        return;

    va_start(arguments, format);
    vsnprintf(buffer_room(buffer, (size_t)length + 1), (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
}

const char *buffer_string(struct buffer *buffer)
{
    *buffer_room(buffer, 1) = '\0';
    return buffer->data;
}
