#include "package/lookup_check.h"

#include <inttypes.h>

#include "base/memory.h"
#include "package/dwarf_check.h"

/* gdb ignores an index of any other version. */
#define OLDEST_GDB_INDEX 7
#define NEWEST_GDB_INDEX 9

#define UNIT_ENTRY_SIZE 16
#define TYPE_UNIT_ENTRY_SIZE 24
#define ADDRESS_ENTRY_SIZE 20
#define UNIT_NUMBER_MASK 0xffffff

/* Adds the bytes that one set covers to its unit's. */
static bool read_set(struct cursor *table, const struct number_map *units,
                     struct number_map *covered)
{
    size_t start = table->position;
    unsigned offset_size;
    struct cursor set = dwarf_take_unit(table, &offset_size);
    size_t length_size = table->position - start - set.bytes.size;
    uint16_t version = cursor_u16(&set);
    uint64_t unit = cursor_uint(&set, offset_size);
    size_t address_size = cursor_u8(&set);
    uint64_t total = MAX_OF(number_map_get(covered, unit), 1);

    cursor_skip(&set, 1); /* the size of a segment */
    if (set.failed || version != 2 || !number_map_get(units, unit) || address_size - 1 >= 8)
        return false;

    cursor_skip(&set, -(length_size + set.position) % (2 * address_size));
    while (cursor_left(&set) >= 2 * address_size) {
        cursor_skip(&set, address_size);
        total = add_or_saturate(total, cursor_uint(&set, address_size));
    }

    number_map_put(covered, unit, total);
    return true;
}

static uint64_t unit_of_set(struct cursor *table)
{
    unsigned offset_size;
    struct cursor set = dwarf_take_unit(table, &offset_size);

    cursor_skip(&set, 2);
    return cursor_uint(&set, offset_size);
}

bool aranges_check(const struct debug_sections *sections, const struct number_map *units,
                   struct error *error)
{
    CLEANUP(number_map_deinit) struct number_map covered = {0};
    const struct cursor whole = cursor_over(sections->bytes[DEBUG_ARANGES], sections->big_endian);

    for (struct cursor table = whole; cursor_left(&table) > DWARF_MOST_PADDING;) {
        size_t start = table.position;

        if (!read_set(&table, units, &covered))
            return FAIL(error, ".debug_aranges is malformed from 0x%zx", start);
    }

    /* Compilers leave out padding and the odd stub, but never most of a unit. */
    for (struct cursor table = whole; cursor_left(&table) > DWARF_MOST_PADDING;) {
        uint64_t unit = unit_of_set(&table);

        if (number_map_get(&covered, unit) - 1 < (number_map_get(units, unit) - 1) / 2)
            return FAIL(error, ".debug_aranges lacks the code of the unit at 0x%" PRIx64, unit);
    }
    return true;
}

/* Each slot has the offsets, in the pool, of a name and of a list of units. */
static bool check_symbols(struct span table, struct span pool, size_t unit_count)
{
    struct cursor slots = cursor_over(table, false);
    size_t allowance = pool.size; /* slots may share a list */

    while (cursor_left(&slots)) {
        uint32_t name = cursor_u32(&slots);
        uint32_t list = cursor_u32(&slots);
        struct cursor units = cursor_over(span_from(pool, list), false);
        uint32_t count = cursor_u32(&units);

        if (name == 0 && list == 0)
            continue;
        if (name >= pool.size || units.failed || count > cursor_left(&units) / 4)
            return false;

        for (; count && allowance; count--, allowance--) {
            if ((cursor_u32(&units) & UNIT_NUMBER_MASK) >= unit_count)
                return false;
        }
    }
    return true;
}

bool gdb_index_check(struct span index, const struct number_map *units, struct error *error)
{
    struct cursor header = cursor_over(index, false);
    uint32_t version = cursor_u32(&header);
    uint32_t starts[6]; /* units, type units, addresses, symbols, since 9 shortcuts, and the pool */
    size_t parts = version < 9 ? 5 : 6;
    bool sound = true;

    if (version < OLDEST_GDB_INDEX || version > NEWEST_GDB_INDEX)
        return true;

    for (size_t i = 0; i < parts; i++) {
        starts[i] = cursor_u32(&header);
        sound &= starts[i] <= index.size && starts[i] >= (i ? starts[i - 1] : header.position);
    }
    if (!sound)
        return FAIL(error, ".gdb_index is truncated or malformed");

    struct cursor list = cursor_over(span_part(index, starts[0], starts[1] - starts[0]), false);
    struct cursor ranges = cursor_over(span_part(index, starts[2], starts[3] - starts[2]), false);
    size_t count = cursor_left(&list) / UNIT_ENTRY_SIZE;
    bool has_code = cursor_left(&ranges) == 0;

    for (size_t i = 0; sound && i < count; i++)
        sound = number_map_get(units, cursor_u64(&list)) && cursor_u64(&list);

    while (sound && cursor_left(&ranges) >= ADDRESS_ENTRY_SIZE) {
        cursor_skip(&ranges, 8);
        has_code |= cursor_u64(&ranges) != 0;
        sound = cursor_u32(&ranges) < count;
    }

    sound = sound && has_code &&
            check_symbols(span_part(index, starts[3], starts[4] - starts[3]),
                          span_from(index, starts[parts - 1]),
                          count + (starts[2] - starts[1]) / TYPE_UNIT_ENTRY_SIZE);
    return sound || FAIL(error, ".gdb_index does not fit the units in .debug_info");
}
