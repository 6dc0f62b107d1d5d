/* The quick way past escape.h: nearly every name needs no escape, so copy it while checking. */
#pragma once

#include "base/text.h"

typedef int8_t byte_vector __attribute__((vector_size(16)));
typedef uint8_t unsigned_byte_vector __attribute__((vector_size(16)));
typedef uint64_t word_vector __attribute__((vector_size(16)));

/* Marks quotes, backslashes and all that is not printable ASCII: one up, 0x7f too is negative. */
static inline byte_vector special_bytes(byte_vector bytes)
{
    return ((byte_vector)((unsigned_byte_vector)bytes + 1) <= ' ') | (bytes == '"') |
           (bytes == '\\');
}

static inline byte_vector copy_vector(char *out, const char *in)
{
    byte_vector bytes;

    memcpy(&bytes, in, sizeof bytes);
    memcpy(out, &bytes, sizeof bytes);
    return special_bytes(bytes);
}

/* Copies a text of `piece` to twice `piece` bytes as its two ends, which overlap. */
static inline byte_vector copy_ends(char *out, struct text text, size_t piece)
{
    uint64_t first = UINT64_C(0x2020202020202020);
    uint64_t last = first;

    memcpy(&first, text.data, piece);
    memcpy(&last, text.data + text.size - piece, piece);
    memcpy(out, &first, piece);
    memcpy(out + text.size - piece, &last, piece);
    return special_bytes((byte_vector)(word_vector){first, last});
}

/* Writes text.size bytes, and says whether they can stand as they are, in text and in JSON. */
static inline __attribute__((always_inline)) bool copy_if_plain(char *out, struct text text)
{
    byte_vector special = {0};

    if (text.size >= sizeof special) {
        size_t last = text.size - sizeof special;

        for (size_t at = 0; at < last; at += sizeof special)
            special |= copy_vector(out + at, text.data + at);
        special |= copy_vector(out + last, text.data + last);
    } else if (text.size >= 8) {
        special = copy_ends(out, text, 8);
    } else if (text.size >= 4) {
        special = copy_ends(out, text, 4);
    } else if (text.size >= 2) {
        special = copy_ends(out, text, 2);
    } else if (text.size == 1) {
        special = copy_ends(out, text, 1);
    }

    return !(((word_vector)special)[0] | ((word_vector)special)[1]);
}
