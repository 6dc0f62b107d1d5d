#include "package/entry_check.h"

#include <dwarf.h>

#include "base/memory.h"
#include "package/abbreviations.h"
#include "package/dwarf_check.h"

/* Linkers merge strings, so only damage leaves this many empty ones in a row. */
#define LONGEST_ZERO_RUN 16

struct walk {
    const struct debug_sections *sections;
    enum entry_home home;
    struct shared_extent *needed;
    struct error *error;

    struct abbreviation_table table;
    bool has_type_units, needs_type_units;
};

struct indexed_table {
    uint64_t base;  /* where the unit's part starts */
    uint64_t count; /* the highest index that is used, plus one */
};

struct unit_walk {
    unsigned version, address_size, offset_size;
    uint64_t size; /* with its header */

    struct indexed_table strings, addresses, locations, ranges;
};

/* Values */

static bool fail_outside(const struct walk *walk, enum debug_section section)
{
    return FAIL(walk->error, "it refers to %s, which is %s", debug_section_name(section),
                walk->sections->bytes[section].size ? "damaged or too short" : "missing");
}

static inline bool is_inside(const struct walk *walk, enum debug_section section, uint64_t offset)
{
    return offset < walk->sections->bytes[section].size || fail_outside(walk, section);
}

static inline bool reach(uint64_t *extent, uint64_t position)
{
    if (position >= *extent)
        *extent = add_or_saturate(position, 1);
    return true;
}

static bool check_section_offset(const struct walk *walk, struct unit_walk *unit, unsigned name,
                                 uint64_t offset)
{
    if (walk->home == ENTRIES_SPLIT)
        return true;

    switch (name) {
    case DW_AT_location:
    case DW_AT_frame_base:
        return is_inside(walk, unit->version < 5 ? DEBUG_LOC : DEBUG_LOCLISTS, offset);
    case DW_AT_ranges:
        return is_inside(walk, unit->version < 5 ? DEBUG_RANGES : DEBUG_RNGLISTS, offset);
    case DW_AT_stmt_list:
        return is_inside(walk, DEBUG_LINE, offset);
    case DW_AT_loclists_base:
        unit->locations.base = offset;
        return true;
    case DW_AT_rnglists_base:
        unit->ranges.base = offset;
        return true;
    case DW_AT_str_offsets_base:
        unit->strings.base = offset;
        return true;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        unit->addresses.base = offset;
        return is_inside(walk, DEBUG_ADDR, offset - (offset > 0));
    default:
        return true;
    }
}

static inline uint64_t read_offset(const struct unit_walk *unit, struct cursor *cursor)
{
    return unit->offset_size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
}

static inline bool is_in_unit(const struct walk *walk, const struct unit_walk *unit,
                              uint64_t offset)
{
    return offset < unit->size || FAIL(walk->error, "an entry refers past the end of the unit");
}

/* The forms that point nowhere. */
static inline bool skip_value(const struct walk *walk, const struct unit_walk *unit,
                              struct cursor *cursor, unsigned form)
{
    switch (form) {
    case DW_FORM_flag:
    case DW_FORM_data1:
        cursor_skip(cursor, 1);
        return true;
    case DW_FORM_data2:
        cursor_skip(cursor, 2);
        return true;
    case DW_FORM_data4:
        cursor_skip(cursor, 4);
        return true;
    case DW_FORM_data8:
        cursor_skip(cursor, 8);
        return true;
    case DW_FORM_data16:
        cursor_skip(cursor, 16);
        return true;
    case DW_FORM_addr:
        cursor_skip(cursor, unit->address_size);
        return true;
    case DW_FORM_sdata:
    case DW_FORM_udata:
        cursor_uleb128(cursor);
        return true;
    case DW_FORM_string:
        cursor_string(cursor);
        return true;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_skip(cursor, cursor_uleb128(cursor));
        return true;
    case DW_FORM_block1:
        cursor_skip(cursor, cursor_u8(cursor));
        return true;
    case DW_FORM_block2:
        cursor_skip(cursor, cursor_u16(cursor));
        return true;
    case DW_FORM_block4:
        cursor_skip(cursor, cursor_u32(cursor));
        return true;
    case DW_FORM_flag_present:
        return true;
    default:
        return FAIL(walk->error, "a value has the unknown form 0x%x", form);
    }
}

static inline bool check_value(struct walk *walk, struct unit_walk *unit, struct cursor *cursor,
                               struct attribute_spec spec)
{
    unsigned form = spec.form == DW_FORM_indirect ? (unsigned)cursor_uleb128(cursor) : spec.form;

    switch (form) {
    case DW_FORM_strp:
        return is_inside(walk, DEBUG_STR, read_offset(unit, cursor));
    case DW_FORM_line_strp:
        return is_inside(walk, DEBUG_LINE_STR, read_offset(unit, cursor));
    case DW_FORM_sec_offset:
        return check_section_offset(walk, unit, spec.name, read_offset(unit, cursor));
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
        return is_in_unit(walk, unit, cursor_uint(cursor, 1U << (form - DW_FORM_ref1)));
    case DW_FORM_ref_udata:
        return is_in_unit(walk, unit, cursor_uleb128(cursor));
    case DW_FORM_ref_addr:
        return is_inside(
            walk, DEBUG_INFO,
            cursor_uint(cursor, unit->version == 2 ? unit->address_size : unit->offset_size));
    case DW_FORM_ref_sig8:
        cursor_skip(cursor, 8);
        walk->needs_type_units = true;
        return true;
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
        return reach(&unit->strings.count, cursor_uint(cursor, form - DW_FORM_strx1 + 1));
    case DW_FORM_strx:
    case DW_FORM_GNU_str_index:
        return reach(&unit->strings.count, cursor_uleb128(cursor));
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
        return reach(&unit->addresses.count, cursor_uint(cursor, form - DW_FORM_addrx1 + 1));
    case DW_FORM_addrx:
    case DW_FORM_GNU_addr_index:
        return reach(&unit->addresses.count, cursor_uleb128(cursor));
    case DW_FORM_loclistx:
        return reach(&unit->locations.count, cursor_uleb128(cursor));
    case DW_FORM_rnglistx:
        return reach(&unit->ranges.count, cursor_uleb128(cursor));
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
        return reach(&walk->needed->strings, read_offset(unit, cursor));
    case DW_FORM_GNU_ref_alt:
        return reach(&walk->needed->entries, read_offset(unit, cursor));
    case DW_FORM_ref_sup4:
        return reach(&walk->needed->entries, cursor_u32(cursor));
    case DW_FORM_ref_sup8:
        return reach(&walk->needed->entries, cursor_u64(cursor));
    default:
        return skip_value(walk, unit, cursor, form);
    }
}

/* Units */

/* A table of lists starts with their offsets, and its header ends with the number of those. */
static bool check_lists(const struct walk *walk, const struct unit_walk *unit,
                        enum debug_section section, struct indexed_table table)
{
    struct span bytes = walk->sections->bytes[section];
    struct cursor cursor = cursor_over(bytes, walk->sections->big_endian);

    if (table.count == 0 || walk->home == ENTRIES_SPLIT)
        return true;

    cursor_seek(&cursor, table.base - 4);

    uint64_t listed = cursor_u32(&cursor);

    for (uint64_t i = 0; i < MIN_OF(table.count, unit->size); i++) {
        uint64_t offset = read_offset(unit, &cursor);

        if (i >= listed || offset == 0 || add_or_saturate(table.base, offset) >= bytes.size)
            return fail_outside(walk, section);
    }
    return true;
}

static bool check_indexed_tables(struct walk *walk, const struct unit_walk *unit)
{
    const struct debug_sections *sections = walk->sections;
    struct cursor offsets = cursor_over(
        span_from(sections->bytes[DEBUG_STR_OFFSETS], unit->strings.base), sections->big_endian);
    struct span addresses = span_from(sections->bytes[DEBUG_ADDR], unit->addresses.base);

    if (walk->home == ENTRIES_SPLIT)
        walk->needed->addresses =
            MAX_OF(walk->needed->addresses,
                   MIN_OF(unit->addresses.count, UINT32_MAX) * unit->address_size);
    else if (unit->addresses.count > addresses.size / unit->address_size)
        return fail_outside(walk, DEBUG_ADDR);
    if (unit->strings.count > cursor_left(&offsets) / unit->offset_size)
        return fail_outside(walk, DEBUG_STR_OFFSETS);

    /* Small units may share one large table, so each reads no more of it than its own size. */
    uint64_t count = MIN_OF(unit->strings.count, unit->size);
    uint64_t highest = 0;

    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset = read_offset(unit, &offsets);

        highest = MAX_OF(highest, offset);
    }
    if (count > 2 && highest == 0)
        return FAIL(walk->error, "its part of .debug_str_offsets is all zeros");
    return count == 0 || is_inside(walk, DEBUG_STR, highest);
}

static bool read_header(struct walk *walk, struct unit_walk *unit, struct cursor *cursor,
                        enum debug_section section)
{
    unsigned type = section == DEBUG_TYPES ? DW_UT_type : DW_UT_compile;

    unit->version = cursor_u16(cursor);
    if (unit->version >= 5) {
        type = cursor_u8(cursor);
        unit->address_size = cursor_u8(cursor);
    }

    uint64_t table = read_offset(unit, cursor);
    bool is_type = type == DW_UT_type || type == DW_UT_split_type;

    if (unit->version < 5)
        unit->address_size = cursor_u8(cursor);
    if (is_type || type == DW_UT_skeleton || type == DW_UT_split_compile)
        cursor_skip(cursor, 8 + (is_type ? unit->offset_size : 0));

    /* A split unit's table starts after its header. */
    if (walk->home == ENTRIES_SPLIT && unit->version >= 5)
        unit->strings.base = 2 * (uint64_t)unit->offset_size;

    walk->has_type_units |= is_type;
    if (cursor->failed || unit->address_size == 0 || unit->address_size > 8 ||
        type < DW_UT_compile || type > DW_UT_split_type)
        return FAIL(walk->error, "malformed header");
    return dwarf_version_check(unit->version, walk->error) &&
           abbreviation_table_read(&walk->table, walk->sections->bytes[DEBUG_ABBREV], table,
                                   walk->error);
}

static bool check_entries(struct walk *walk, struct unit_walk *unit, struct cursor cursor)
{
    size_t depth = 0;

    do {
        uint64_t code = cursor_uleb128(&cursor);
        const struct abbreviation *abbreviation = code ? abbreviation_of(&walk->table, code) : NULL;

        if (code == 0 && depth) {
            depth--;
            continue;
        }
        if (!abbreviation)
            return FAIL(walk->error, "an entry has no abbreviation");

        for (size_t i = abbreviation->first_spec; i < abbreviation->end_spec; i++) {
            if (!check_value(walk, unit, &cursor, walk->table.specs.items[i]))
                return false;
        }
        depth += abbreviation->has_children;
    } while (depth && cursor_left(&cursor));

    /* Zeros in the place of entries close the tree long before the unit ends. */
    return (!cursor.failed && cursor_left(&cursor) <= DWARF_MOST_PADDING) ||
           FAIL(walk->error, "its entries do not end where it does");
}

static bool check_units(struct walk *walk, enum debug_section section)
{
    struct span bytes = walk->sections->bytes[section];
    struct cursor units = cursor_over(bytes, walk->sections->big_endian);

    while (cursor_left(&units) > DWARF_MOST_PADDING) {
        size_t start = units.position;
        struct unit_walk unit = {0};
        struct cursor cursor = dwarf_take_unit(&units, &unit.offset_size);

        unit.size = units.position - start;
        if (read_header(walk, &unit, &cursor, section) && check_entries(walk, &unit, cursor) &&
            check_indexed_tables(walk, &unit) &&
            check_lists(walk, &unit, DEBUG_LOCLISTS, unit.locations) &&
            check_lists(walk, &unit, DEBUG_RNGLISTS, unit.ranges))
            continue;

        AUTO_FREE char *subject =
            must_format("%s: unit at 0x%zx", debug_section_name(section), start);

        error_prefix(walk->error, subject);
        return false;
    }
    return true;
}

static bool check_strings(const struct walk *walk, enum debug_section section)
{
    static const uint8_t zeros[LONGEST_ZERO_RUN];
    struct span strings = walk->sections->bytes[section];

    return !strings.size || !memmem(strings.data, strings.size, zeros, sizeof zeros) ||
           FAIL(walk->error, "%s has zeros in the place of strings", debug_section_name(section));
}

bool entries_check(const struct debug_sections *sections, enum entry_home home,
                   struct shared_extent *needed, struct error *error)
{
    uint64_t size = sections->bytes[DEBUG_INFO].size + sections->bytes[DEBUG_TYPES].size +
                    sections->bytes[DEBUG_ABBREV].size;
    struct walk walk = {sections, home, needed, error, .table.allowance = 64 * size};
    bool sound = check_units(&walk, DEBUG_INFO) && check_units(&walk, DEBUG_TYPES);

    abbreviation_table_deinit(&walk.table);
    if (!sound)
        return false;
    if (home != ENTRIES_LINKED)
        return true;
    if (walk.needs_type_units && !walk.has_type_units)
        return FAIL(error, "its entries refer to type units, but .debug_types is missing");
    return check_strings(&walk, DEBUG_STR) && check_strings(&walk, DEBUG_LINE_STR);
}
