/* One table of .debug_abbrev, without the attributes that take no room in an entry. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/map.h"

struct attribute_spec {
    uint16_t name, form;
};

struct abbreviation {
    uint64_t code;
    size_t first_spec, end_spec;
    bool has_children;
};

/* All zero is an empty one, but for the allowance. It may be reused for one table after another. */
struct abbreviation_table {
    uint64_t offset;
    uint64_t allowance; /* how many more bytes may be read, since units may share a large table */

    struct {
        struct abbreviation *items;
        size_t count, capacity;
    } abbreviations;
    struct {
        struct attribute_spec *items;
        size_t count, capacity;
    } specs;
    struct number_map by_code; /* positions plus one, of those that are not numbered in order */
};

/* It does nothing for the table that was read last. The error gives only a cause. */
bool abbreviation_table_read(struct abbreviation_table *table, struct span section, uint64_t offset,
                             struct error *error);
void abbreviation_table_deinit(struct abbreviation_table *table);

/* NULL when there is none. The code is not 0. */
static inline const struct abbreviation *abbreviation_of(const struct abbreviation_table *table,
                                                         uint64_t code)
{
    if (code <= table->abbreviations.count && table->abbreviations.items[code - 1].code == code)
        return &table->abbreviations.items[code - 1];

    uint64_t position = number_map_get(&table->by_code, code);

    return position ? &table->abbreviations.items[position - 1] : NULL;
}
