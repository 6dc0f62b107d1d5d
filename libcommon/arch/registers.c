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
