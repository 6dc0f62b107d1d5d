#include "index/packed.h"

#define LARGEST_ROW (8 + 4 * PACKED_MOST_COLUMNS)
#define LARGEST_CHUNK ((size_t)(1 + PACKED_CHUNK_ROWS) * LARGEST_ROW)

struct plain_chunk {
    size_t row_count;
    uint64_t keys[PACKED_CHUNK_ROWS];
    uint32_t rows[PACKED_CHUNK_ROWS][PACKED_MOST_COLUMNS];
};

static uint8_t bits_for(uint64_t value)
{
    return value ? (uint8_t)(64 - __builtin_clzll(value)) : 0;
}

static void store_word(char *out, uint64_t word)
{
    word = htole64(word);
    memcpy(out, &word, sizeof word);
}

PACKED_INLINE void write_chunk(struct buffer *out, const struct plain_chunk *chunk,
                               unsigned column_count)
{
    char *next = buffer_room(out, LARGEST_CHUNK + PACKED_SLACK);
    unsigned key_width = (bits_for(chunk->keys[chunk->row_count - 1] - chunk->keys[0]) + 7U) / 8;
    uint32_t least[PACKED_MOST_COLUMNS];
    uint8_t widths[8] = {[7] = (uint8_t)key_width};
    unsigned row_width = 0;

    for (unsigned column = 0; column < column_count; column++) {
        uint32_t low = UINT32_MAX;
        uint32_t high = 0;

        for (size_t row = 0; row < chunk->row_count; row++) {
            low = MIN_OF(low, chunk->rows[row][column]);
            high = MAX_OF(high, chunk->rows[row][column]);
        }

        least[column] = low;
        widths[column] = bits_for(high - low);
        row_width += widths[column];
    }

    memcpy(next, widths, sizeof widths);
    next += sizeof widths;
    memcpy(next, least, column_count * sizeof *least);
    next += column_count * sizeof *least;

    for (size_t row = 0; row < chunk->row_count; row++, next += key_width)
        store_word(next, chunk->keys[row] - chunk->keys[0]);

    bool is_narrow = row_width <= 56;
    uint64_t pending = 0;
    unsigned pending_bits = 0;

    for (size_t row = 0; row < chunk->row_count; row++) {
#pragma GCC unroll 8
        for (unsigned column = 0; column < column_count; column++) {
            pending |= (uint64_t)(chunk->rows[row][column] - least[column]) << pending_bits;
            pending_bits += widths[column];

            /* Nearly every row fits in one word. */
            if (is_narrow && column + 1 < column_count)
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

struct table_place packed_write(struct buffer *out, size_t row_count, unsigned column_count,
                                bool keyed, packed_row_getter *get, const void *context)
{
    size_t chunk_count = packed_chunk_count(row_count);
    size_t start = out->size;
    size_t offsets = start + (keyed ? 8 * chunk_count : 0);
    struct plain_chunk chunk = {0};

    add_zeros(out, offsets - start + 4 * chunk_count);

    for (size_t number = 0; number < chunk_count; number++) {
        uint32_t offset = (uint32_t)(out->size - start);
        size_t first_row = number * PACKED_CHUNK_ROWS;

        memcpy(out->data + offsets + 4 * number, &offset, sizeof offset);

        chunk.row_count = MIN_OF(row_count - first_row, PACKED_CHUNK_ROWS);
        for (size_t row = 0; row < chunk.row_count; row++)
            chunk.keys[row] = get(context, first_row + row, chunk.rows[row]);

        if (keyed)
            memcpy(out->data + start + 8 * number, &chunk.keys[0], sizeof chunk.keys[0]);

        /* Rows and scopes are nearly all of an index, and get code of their own. */
        if (column_count == ROW_COLUMNS)
            write_chunk(out, &chunk, ROW_COLUMNS);
        else
            write_chunk(out, &chunk, column_count);
    }

    add_zeros(out, PACKED_SLACK);
    return (struct table_place){(uint32_t)start, (uint32_t)row_count};
}
