#include "profile/string_table.h"

#include <stdlib.h>

#include "base/memory.h"

void string_table_deinit(struct string_table *table)
{
    free(table->items);
    text_map_deinit(&table->numbers);
    arena_deinit(&table->copies);
}

uint32_t string_table_add(struct string_table *table, struct text text)
{
    uint64_t *number = text_map_insert(&table->numbers, text);

    if (*number == 0) {
        *ARRAY_PUSH(table) = arena_copy(&table->copies, text);
        *number = table->count;
    }
    return (uint32_t)*number - 1;
}
