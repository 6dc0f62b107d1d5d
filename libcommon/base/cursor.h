/*
 * Untrusted bytes are read through here. A span is a borrowed run of bytes; a cursor walks one in a
 * given byte order and never leaves it. A read past the end gives 0 and sets `failed`, which stays
 * set, so a parser reads a whole record and checks once.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

struct span {
    const uint8_t *data;
    size_t size;
};

/* The given part, or a span whose data is NULL when that is not wholly inside. */
static inline struct span span_part(struct span span, uint64_t offset, uint64_t size)
{
    if (!span.data || offset > span.size || size > span.size - offset)
        return (struct span){0};
    return (struct span){span.data + offset, size};
}

static inline struct span span_from(struct span span, uint64_t offset)
{
    return span_part(span, offset, span.size - offset);
}

static inline bool span_starts_with(struct span span, const void *bytes, size_t size)
{
    return span.size >= size && memcmp(span.data, bytes, size) == 0;
}

/* The NUL-terminated string at `offset`. Its data is NULL when it does not end inside the span. */
static inline struct text span_string(struct span span, uint64_t offset)
{
    if (offset >= span.size)
        return (struct text){0};

    const char *start = (const char *)span.data + offset;
    const char *end = memchr(start, '\0', span.size - offset);

    return end ? (struct text){start, (size_t)(end - start)} : (struct text){0};
}

/* A string in a field of its own size: up to the first NUL, or else all of it. */
static inline struct text span_padded_string(struct span span)
{
    const char *start = (const char *)span.data;

    return (struct text){start, start ? strnlen(start, span.size) : 0};
}

struct cursor {
    struct span bytes;
    size_t position;
    bool big_endian;
    bool failed;
};

static inline struct cursor cursor_over(struct span bytes, bool big_endian)
{
    return (struct cursor){.bytes = bytes, .big_endian = big_endian};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->bytes.size - cursor->position;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->position = cursor->bytes.size;
    cursor->failed = true;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t position)
{
    if (cursor->failed || position > cursor->bytes.size)
        cursor_fail(cursor);
    else
        cursor->position = position;
}

/* Takes the next `size` bytes. */
static inline struct span cursor_span(struct cursor *cursor, uint64_t size)
{
    struct span part = span_part(cursor->bytes, cursor->position, size);

    if (part.data)
        cursor->position += size;
    else if (size)
        cursor_fail(cursor);
    return part;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    cursor_span(cursor, size);
}

/* Moves on to a multiple of `alignment`, a power of two. Padding cut off at the end is no fault. */
static inline void cursor_align(struct cursor *cursor, size_t alignment)
{
    size_t padding = -cursor->position & (alignment - 1);

    cursor->position += padding < cursor_left(cursor) ? padding : cursor_left(cursor);
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;

    if (size == 0 || size > sizeof value || size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return 0;
    }

    memcpy(&value, cursor->bytes.data + cursor->position, size);
    cursor->position += size;
    return cursor->big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    if (cursor_left(cursor))
        return cursor->bytes.data[cursor->position++];

    cursor_fail(cursor);
    return 0;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

/* For sizes and counts that come from a file, and so may be anything. */
static inline uint64_t add_or_saturate(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* Reads the low `bits` bits (1 to 64) of `value` as a two's complement number. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (-bits & 63)) >> (-bits & 63);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;

    do {
        byte = cursor_u8(cursor);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);

    return is_signed && shift < 64 ? (uint64_t)sign_extend(value, shift) : value;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
    return (int64_t)cursor_leb128(cursor, true);
}

/* Takes a NUL-terminated string. */
static inline struct text cursor_string(struct cursor *cursor)
{
    struct text string = span_string(cursor->bytes, cursor->position);

    if (string.data)
        cursor->position += string.size + 1;
    else
        cursor_fail(cursor);
    return string;
}
