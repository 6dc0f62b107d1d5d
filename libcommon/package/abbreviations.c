#include "package/abbreviations.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/memory.h"

static void read_specs(struct abbreviation_table *table, struct cursor *cursor)
{
    for (;;) {
        uint64_t name = cursor_uleb128(cursor);
        uint64_t form = cursor_uleb128(cursor);

        if (name == 0 && form == 0)
            return;
        if (form == DW_FORM_implicit_const)
            cursor_sleb128(cursor);
        else if (form != DW_FORM_flag_present)
            *ARRAY_PUSH(&table->specs) = (struct attribute_spec){
                (uint16_t)MIN_OF(name, UINT16_MAX), (uint16_t)MIN_OF(form, UINT16_MAX)};
    }
}

bool abbreviation_table_read(struct abbreviation_table *table, struct span section, uint64_t offset,
                             struct error *error)
{
    struct cursor cursor = cursor_over(section, false);

    if (offset == table->offset && table->abbreviations.count)
        return true;

    table->offset = offset;
    table->abbreviations.count = table->specs.count = 0;
    number_map_deinit(&table->by_code);
    cursor_seek(&cursor, offset);

    for (uint64_t code; cursor_left(&cursor) && (code = cursor_uleb128(&cursor));) {
        cursor_uleb128(&cursor); /* the tag */

        struct abbreviation added = {code, table->specs.count, .has_children = cursor_u8(&cursor)};

        read_specs(table, &cursor);
        added.end_spec = table->specs.count;
        *ARRAY_PUSH(&table->abbreviations) = added;
        if (code != table->abbreviations.count)
            number_map_put(&table->by_code, code, table->abbreviations.count);
    }

    if (cursor.failed)
        return FAIL(error, "its abbreviations are not in .debug_abbrev");
    if (cursor.position - offset > table->allowance)
        return FAIL_UNSUPPORTED(error, "its units take turns with large abbreviation tables");

    table->allowance -= cursor.position - offset;
    return true;
}

void abbreviation_table_deinit(struct abbreviation_table *table)
{
    free(table->abbreviations.items);
    free(table->specs.items);
    number_map_deinit(&table->by_code);
}
