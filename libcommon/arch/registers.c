#include "arch/registers.h"

bool registers_read(struct registers *registers, const struct register_run *order,
                    struct cursor array, size_t size)
{
    for (; order->count; order++) {
        struct cursor cursor = array;

        cursor_skip(&cursor, order->position * size);
        for (unsigned i = 0; i < order->count; i++)
            register_set(registers, order->first + i, cursor_uint(&cursor, size));
        if (cursor.failed)
            return false;
    }
    return true;
}

struct register_words register_words_of(const struct register_run *order, uint64_t mask)
{
    struct register_words words = {0};

    for (; order && order->count; order++) {
        for (unsigned i = 0; i < order->count && order->first + i < REGISTER_COUNT; i++) {
            uint64_t bit = UINT64_C(1) << (order->position + i);

            words.known |= (uint64_t)((mask & bit) != 0) << (order->first + i);
            words.positions[order->first + i] = (uint8_t)__builtin_popcountll(mask & (bit - 1));
        }
    }
    return words;
}

void registers_read_words(struct registers *registers, const struct register_words *words,
                          struct cursor array)
{
    registers->known = words->known;
    for (uint64_t rest = words->known; rest; rest &= rest - 1) {
        unsigned number = (unsigned)__builtin_ctzll(rest);
        struct cursor word = array;

        cursor_seek(&word, words->positions[number] * sizeof(uint64_t));
        registers->values[number] = cursor_u64(&word);
    }
}
