/* Texts, numbered from 0 in the order that they were first added. It owns copies. All zero is
 * empty. */
#pragma once

#include "base/map.h"

struct string_table {
    struct text *items; /* NUL-terminated, and they never move */
    size_t count, capacity;
    struct text_map numbers;
    struct arena copies;
};

void string_table_deinit(struct string_table *table);
uint32_t string_table_add(struct string_table *table, struct text text);
