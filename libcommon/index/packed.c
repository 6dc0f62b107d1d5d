#include "index/packed.h"

#define LARGEST_ROW (8 + 4 * PACKED_MOST_COLUMNS)
#define LARGEST_CHUNK ((size_t)(1 + PACKED_CHUNK_ROWS) * LARGEST_ROW)

static inline uint64_t key_at(const char *rows, struct row_shape shape, size_t row)
{
    uint64_t key = 0;

    if (shape.keyed)
        memcpy(&key, rows + row * shape.size, sizeof key);
    return key;
}

static inline uint32_t column_at(const char *rows, struct row_shape shape, size_t row,
                                 size_t column)
{
    uint32_t value;

    memcpy(&value, rows + row * shape.size + (shape.keyed ? 8 : 0) + 4 * column, sizeof value);
    return value;
}

static uint8_t bits_for(uint64_t value)
{
    return value ? (uint8_t)(64 - __builtin_clzll(value)) : 0;
}

static void store_word(char *out, uint64_t word)
{
    word = htole64(word);
    memcpy(out, &word, sizeof word);
}

PACKED_INLINE void write_chunk(struct buffer *out, const char *rows, size_t row_count,
                               struct row_shape shape)
{
    uint64_t first_key = key_at(rows, shape, 0);
    char *next = buffer_room(out, LARGEST_CHUNK + PACKED_SLACK);
    unsigned key_width = (bits_for(key_at(rows, shape, row_count - 1) - first_key) + 7U) / 8;
    uint32_t least[PACKED_MOST_COLUMNS];
    uint8_t widths[8] = {[7] = (uint8_t)key_width};
    unsigned row_width = 0;

    for (unsigned column = 0; column < shape.column_count; column++) {
        uint32_t low = UINT32_MAX;
        uint32_t high = 0;

        for (size_t row = 0; row < row_count; row++) {
            low = MIN_OF(low, column_at(rows, shape, row, column));
            high = MAX_OF(high, column_at(rows, shape, row, column));
        }

        least[column] = low;
        widths[column] = bits_for(high - low);
        row_width += widths[column];
    }

    memcpy(next, widths, sizeof widths);
    next += sizeof widths;
    memcpy(next, least, shape.column_count * sizeof *least);
    next += shape.column_count * sizeof *least;

    for (size_t row = 0; row < row_count; row++, next += key_width)
        store_word(next, key_at(rows, shape, row) - first_key);

    bool is_narrow = row_width <= 56;
    uint64_t pending = 0;
    unsigned pending_bits = 0;

    for (size_t row = 0; row < row_count; row++) {
#pragma GCC unroll 8
        for (unsigned column = 0; column < shape.column_count; column++) {
            pending |= (uint64_t)(column_at(rows, shape, row, column) - least[column])
                       << pending_bits;
            pending_bits += widths[column];

            /* Nearly every row fits in one word. */
            if (is_narrow && column + 1 < shape.column_count)
                continue;

            store_word(next, pending);
            next += pending_bits / 8;
            pending >>= pending_bits & ~7U;
            pending_bits %= 8;
        }
    }

    out->size = (size_t)(next - out->data) + (pending_bits != 0);
}

static void add_zeros(struct buffer *out, size_t size)
{
    memset(buffer_room(out, size), 0, size);
    out->size += size;
}

struct table_place packed_write(struct buffer *out, const void *rows, size_t row_count,
                                struct row_shape shape)
{
    size_t chunk_count = packed_chunk_count(row_count);
    size_t start = out->size;
    size_t offsets = start + (shape.keyed ? 8 * chunk_count : 0);

    add_zeros(out, offsets - start + 4 * chunk_count);

    for (size_t number = 0; number < chunk_count; number++) {
        uint32_t offset = (uint32_t)(out->size - start);
        const char *chunk = (const char *)rows + number * PACKED_CHUNK_ROWS * shape.size;
        size_t count = MIN_OF(row_count - number * PACKED_CHUNK_ROWS, PACKED_CHUNK_ROWS);

        memcpy(out->data + offsets + 4 * number, &offset, sizeof offset);
        if (shape.keyed)
            memcpy(out->data + start + 8 * number, chunk, sizeof(uint64_t));

        /* The rows of lines are most of an index, and get code of their own. */
        if (shape.keyed && shape.size == ROW_SHAPE.size &&
            shape.column_count == ROW_SHAPE.column_count)
            write_chunk(out, chunk, count, ROW_SHAPE);
        else
            write_chunk(out, chunk, count, shape);
    }

    add_zeros(out, PACKED_SLACK);
    return (struct table_place){(uint32_t)start, (uint32_t)row_count};
}
