#include "debuginfo/location_list.h"

#include <dwarf.h>

#define LLE_VIEW_PAIR 9 /* DW_LLE_GNU_view_pair, which dwarf.h lacks */

struct unit_locations unit_locations_of(const struct entry_unit *unit, struct span lists,
                                        struct span addresses, bool big_endian)
{
    Dwarf_Die root = unit->root;
    Dwarf_Attribute base;
    struct unit_locations locations = {
        .lists = lists,
        .addresses = addresses,
        .offsets = unit->offset_size == 8 ? 20 : 12, /* in a split unit, just after the header */
        .base_address = unit->base_address,
        .version = (uint8_t)unit->version,
        .offset_size = (uint8_t)unit->offset_size,
        .is_split = unit->is_split,
        .big_endian = big_endian,
    };

    dwarf_cu_info(root.cu, NULL, NULL, NULL, NULL, NULL, &locations.address_size, NULL);
    if (dwarf_attr(&root, DW_AT_loclists_base, &base))
        locations.offsets = attribute_offset(base);
    if (!unit->is_split && dwarf_attr(&root, DW_AT_addr_base, &base))
        locations.addresses = span_from(addresses, attribute_offset(base));
    return locations;
}

uint64_t unit_locations_read_indexed(const struct unit_locations *unit, struct cursor *cursor)
{
    struct cursor table = cursor_over(unit->addresses, unit->big_endian);
    uint64_t index = cursor_uleb128(cursor);

    cursor_seek(&table, MIN_OF(index, table.bytes.size) * unit->address_size);

    uint64_t address = cursor_uint(&table, unit->address_size);

    if (table.failed)
        cursor_fail(cursor);
    return address;
}

struct span attribute_expression(Dwarf_Attribute *attribute)
{
    Dwarf_Block block;

    if (!attribute || !attribute->code || dwarf_formblock(attribute, &block) != 0)
        return (struct span){0};
    return (struct span){block.data, block.length};
}

struct location_list location_list_open(const struct unit_locations *unit,
                                        Dwarf_Attribute attribute)
{
    struct location_list list = {unit, cursor_over(unit->lists, unit->big_endian),
                                 unit->base_address};
    uint64_t offset = attribute_offset(attribute);

    if (attribute.form == DW_FORM_loclistx) {
        cursor_seek(&list.cursor, unit->offsets + offset * unit->offset_size);
        offset = unit->offsets + cursor_uint(&list.cursor, unit->offset_size);
    }
    cursor_seek(&list.cursor, offset);
    return list;
}

static uint64_t read_address(struct location_list *list)
{
    return cursor_uint(&list->cursor, list->unit->address_size);
}

/* These two read up to an entry's expression. They are false for an entry that has none. */

static bool read_version_4_range(struct location_list *list)
{
    uint64_t start = read_address(list);
    uint64_t end = read_address(list);
    bool sets_base = start == (list->unit->address_size == 4 ? UINT32_MAX : UINT64_MAX);

    if (start == 0 && end == 0)
        cursor_fail(&list->cursor);
    if (sets_base)
        list->base_address = end;

    list->start = list->base_address + start;
    list->end = list->base_address + end;
    return !sets_base;
}

/* A split unit of version 4 has the first few of these kinds, with a length of four bytes. */
static bool read_tagged_range(struct location_list *list)
{
    const struct unit_locations *unit = list->unit;
    struct cursor *cursor = &list->cursor;
    uint8_t kind = cursor_u8(cursor);

    list->is_default = kind == DW_LLE_default_location;

    switch (kind) {
    case DW_LLE_base_addressx:
        list->base_address = unit_locations_read_indexed(unit, cursor);
        return false;
    case DW_LLE_base_address:
        list->base_address = read_address(list);
        return false;
    case DW_LLE_startx_endx:
        list->start = unit_locations_read_indexed(unit, cursor);
        list->end = unit_locations_read_indexed(unit, cursor);
        return true;
    case DW_LLE_startx_length:
        list->start = unit_locations_read_indexed(unit, cursor);
        list->end = list->start + (unit->version < 5 ? cursor_u32(cursor) : cursor_uleb128(cursor));
        return true;
    case DW_LLE_offset_pair:
        list->start = list->base_address + cursor_uleb128(cursor);
        list->end = list->base_address + cursor_uleb128(cursor);
        return true;
    case DW_LLE_start_end:
        list->start = read_address(list);
        list->end = read_address(list);
        return true;
    case DW_LLE_start_length:
        list->start = read_address(list);
        list->end = list->start + cursor_uleb128(cursor);
        return true;
    case DW_LLE_default_location:
        list->start = list->end = 0;
        return true;
    case LLE_VIEW_PAIR:
        cursor_uleb128(cursor);
        cursor_uleb128(cursor);
        return false;
    default:
        cursor_fail(cursor);
        return false;
    }
}

bool location_list_next(struct location_list *list)
{
    struct cursor *cursor = &list->cursor;
    bool is_old = list->unit->version < 5;

    while (!cursor->failed) {
        if (is_old && !list->unit->is_split ? read_version_4_range(list)
                                            : read_tagged_range(list)) {
            list->expression =
                cursor_span(cursor, is_old ? cursor_u16(cursor) : cursor_uleb128(cursor));
            break;
        }
    }
    return !cursor->failed;
}
