/*
 * The one kind of table in an index: an array of structs, which may start with a 64-bit key by
 * which they are sorted. Each further 32-bit word of the struct is a column.
 *
 * Rows are stored in chunks of 32. Within a chunk each column holds only its distance from the
 * chunk's least value, in just enough bits. That is nearly as small as a run of deltas, yet any row
 * can be read at once, with no loop and no branch to mispredict.
 *
 *   table: each chunk's first key (if keyed) | each chunk's offset | chunks | slack
 *   chunk: eight widths (the columns' in bits, and last the keys' in bytes) | bases | keys | rows
 */
#pragma once

#include "base/buffer.h"
#include "base/steps.h"
#include "debuginfo/unit.h"
#include "index/image.h"

#define PACKED_CHUNK_ROWS 32
#define PACKED_MOST_COLUMNS 7

/* Eight bytes may be loaded from anywhere inside a chunk. */
#define PACKED_SLACK 8

struct row_shape {
    unsigned size, column_count;
    bool keyed;
};

/* `last` is the struct's last member, of 32 bits. */
#define PLAIN_SHAPE(type, last) ((struct row_shape){sizeof(type), offsetof(type, last) / 4 + 1})
#define KEYED_SHAPE(type, last)                                                                    \
    ((struct row_shape){sizeof(type), offsetof(type, last) / 4 - 1, true})

/* Appends a table. Its place is an offset into `out`. */
struct table_place packed_write(struct buffer *out, const void *rows, size_t row_count,
                                struct row_shape shape);

/* The readers are inlined, so that each table gets code for its own number of columns. */
#define PACKED_INLINE static inline __attribute__((always_inline))

struct packed_table {
    const struct image *image;
    uint64_t offset;
    uint32_t row_count;
    struct row_shape shape;
    size_t *last_chunk; /* optional: where the last search ended, and the next will look first */
};

/* The place counts from `base`. */
PACKED_INLINE struct packed_table packed_table_at(const struct image *image, uint64_t base,
                                                  struct table_place place, struct row_shape shape)
{
    return (struct packed_table){image, base + place.offset, place.row_count, shape};
}

struct packed_chunk {
    const uint8_t *bases, *keys, *rows;
    size_t row_count, key_width, row_width;
    uint64_t widths; /* a byte each, the first column's lowest */
};

PACKED_INLINE uint64_t packed_load(const uint8_t *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

PACKED_INLINE size_t packed_chunk_count(size_t row_count)
{
    return (row_count + PACKED_CHUNK_ROWS - 1) / PACKED_CHUNK_ROWS;
}

PACKED_INLINE bool packed_open_chunk(const struct packed_table *table, size_t number,
                                     struct packed_chunk *chunk)
{
    uint64_t keys_size =
        table->shape.keyed ? 8 * (uint64_t)packed_chunk_count(table->row_count) : 0;
    size_t header_size = 8 + 4 * (size_t)table->shape.column_count;
    uint32_t offset;
    uint64_t widths;

    if (!image_copy(table->image, table->offset + keys_size + 4 * number, &offset, sizeof offset) ||
        !image_copy(table->image, table->offset + offset, &widths, sizeof widths))
        return false;

    /* Whatever the widths are, the masks keep the shifts defined, and the size follows. */
    chunk->key_width = table->shape.keyed ? le64toh(widths) >> 56 & 15 : 0;
    chunk->widths = le64toh(widths) & UINT64_C(0x003f3f3f3f3f3f3f);
    chunk->row_count = MIN_OF(table->row_count - number * PACKED_CHUNK_ROWS, PACKED_CHUNK_ROWS);
    chunk->row_width = 0;

#pragma GCC unroll 8
    for (unsigned i = 0; i < table->shape.column_count; i++)
        chunk->row_width += (uint8_t)(chunk->widths >> (8 * i));

    size_t rows_start = header_size + chunk->row_count * chunk->key_width;
    size_t size = rows_start + chunk->row_count * chunk->row_width / 8 + PACKED_SLACK;
    const uint8_t *bytes = image_read(table->image, table->offset + offset, size);

    if (!bytes)
        return false;

    chunk->bases = bytes + 8;
    chunk->keys = bytes + header_size;
    chunk->rows = bytes + rows_start;

    /* The search among the keys hides the wait for the row. */
    if (table->shape.keyed) {
        __builtin_prefetch(bytes + 64);
        __builtin_prefetch(bytes + 128);
    }
    return true;
}

/* A row's distance from the chunk's first key. */
PACKED_INLINE uint64_t packed_key_distance(const struct packed_chunk *chunk, size_t row)
{
    uint64_t mask = ~(UINT64_MAX << (4 * chunk->key_width) << (4 * chunk->key_width));

    return packed_load(chunk->keys + row * chunk->key_width) & mask;
}

PACKED_INLINE void packed_unpack(const struct packed_table *table, const struct packed_chunk *chunk,
                                 size_t row, void *out)
{
    char *columns = (char *)out + (table->shape.keyed ? sizeof(uint64_t) : 0);
    size_t bit = row * chunk->row_width;

#pragma GCC unroll 8
    for (size_t i = 0; i < table->shape.column_count; i++) {
        uint8_t width = (uint8_t)(chunk->widths >> (8 * i));
        uint64_t distance = packed_load(chunk->rows + bit / 8) >> bit % 8;
        uint32_t value;

        memcpy(&value, chunk->bases + 4 * i, sizeof value);
        value += (uint32_t)(distance & ~(UINT64_MAX << width));
        memcpy(columns + 4 * i, &value, sizeof value);
        bit += width;
    }
}

/* Reads one row into a struct of the table's shape. False means damage. */
PACKED_INLINE bool packed_get(const struct packed_table *table, size_t row, void *out)
{
    size_t number = row / PACKED_CHUNK_ROWS;
    struct packed_chunk chunk;
    uint64_t key;

    if (row >= table->row_count || !packed_open_chunk(table, number, &chunk))
        return false;

    if (table->shape.keyed) {
        if (!image_copy(table->image, table->offset + 8 * number, &key, sizeof key))
            return false;
        key += packed_key_distance(&chunk, row % PACKED_CHUNK_ROWS);
        memcpy(out, &key, sizeof key);
    }

    packed_unpack(table, &chunk, row % PACKED_CHUNK_ROWS, out);
    return true;
}

struct packed_match {
    size_t count; /* how many rows have a key that is at most the one sought */
    uint64_t
        reach; /* from the last one's key to the next, or less: keys so near find the same row */
};

PACKED_INLINE uint64_t packed_first_key(const uint8_t *first_keys, size_t chunk)
{
    uint64_t key;

    memcpy(&key, first_keys + 8 * chunk, sizeof key);
    return key;
}

/* The last of `count` chunks that starts at or before `key`, or 0. `guess` may be any number. */
PACKED_INLINE size_t packed_find_chunk(const uint8_t *first_keys, size_t count, uint64_t key,
                                       size_t guess)
{
    size_t number = 0;

    if (guess < count && packed_first_key(first_keys, guess) <= key &&
        (guess + 1 == count || packed_first_key(first_keys, guess + 1) > key))
        return guess;

    for (size_t left = count; left > 1; left -= left / 2)
        number += packed_first_key(first_keys, number + left / 2) <= key ? left / 2 : 0;
    return number;
}

/* Finds the last row whose key is at most `key`; with none, `out` is zeros. False is damage. */
PACKED_INLINE bool packed_find(const struct packed_table *table, uint64_t key,
                               struct packed_match *match, void *out)
{
    size_t count = packed_chunk_count(table->row_count);
    const uint8_t *first_keys = image_read(table->image, table->offset, 8 * (uint64_t)count);
    size_t row = 0;
    struct packed_chunk chunk;

    if (!first_keys)
        return false;

    size_t guess = table->last_chunk ? *table->last_chunk : SIZE_MAX;
    size_t number = packed_find_chunk(first_keys, count, key, guess);
    uint64_t first_key = count ? packed_first_key(first_keys, number) : 0;

    if (table->last_chunk)
        *table->last_chunk = number;

    if (count == 0 || first_key > key) {
        *match = (struct packed_match){0};
        memset(out, 0, table->shape.size);
        return true;
    }

    if (!packed_open_chunk(table, number, &chunk))
        return false;

    for (size_t left = chunk.row_count; left > 1; left -= left / 2)
        row += packed_key_distance(&chunk, row + left / 2) <= key - first_key ? left / 2 : 0;

    key = first_key + packed_key_distance(&chunk, row);
    match->count = number * PACKED_CHUNK_ROWS + row + 1;
    match->reach =
        row + 1 < chunk.row_count ? first_key + packed_key_distance(&chunk, row + 1) - key : 0;
    memcpy(out, &key, sizeof key);
    packed_unpack(table, &chunk, row, out);
    return true;
}
