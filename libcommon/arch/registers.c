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

void registers_read_masked(struct registers *registers, const struct register_run *order,
                           struct cursor array, uint64_t mask)
{
    uint64_t by_bit[64];

    for (uint64_t rest = mask; rest; rest &= rest - 1)
        by_bit[__builtin_ctzll(rest)] = cursor_u64(&array);

    for (; order->count; order++) {
        for (unsigned i = 0; i < order->count; i++) {
            if (mask >> (order->position + i) & 1)
                register_set(registers, order->first + i, by_bit[order->position + i]);
        }
    }
}
