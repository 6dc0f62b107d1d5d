#include "debuginfo/entries.h"

#include <dwarf.h>

#include "base/limits.h"
#include "base/memory.h"

/* Older versions of dwarf.h lack these. */
#define LANG_C_PLUS_PLUS_17 0x2a
#define LANG_C_PLUS_PLUS_20 0x2b
#define LANG_C17 0x2c
#define LANG_C_PLUS_PLUS_23 0x3a

#define LONGEST_ORIGIN_CHAIN 16

struct entry_unit entry_unit_of(const Dwarf_Die *die)
{
    struct entry_unit unit = {.root = *die};
    Dwarf_Half version = 0;
    uint8_t offset_size = 4;

    dwarf_cu_die(die->cu, &unit.root, &version, NULL, NULL, &offset_size, NULL, NULL);
    unit.version = version;
    unit.offset_size = offset_size;

    if (dwarf_lowpc(&unit.root, &unit.base_address) != 0)
        unit.base_address = 0;
    return unit;
}

uint64_t entry_unit_init(struct entry_unit *unit, const struct dwarf_view *view, uint64_t offset)
{
    struct span entries = view->sections->bytes[DEBUG_INFO];
    Dwarf_Off next;
    Dwarf_Die root;
    size_t header_size;

    if (dwarf_nextcu(view->dwarf, offset, &next, &header_size, NULL, NULL, NULL) != 0 ||
        next > entries.size || offset + header_size >= next ||
        !dwarf_offdie(view->dwarf, offset + header_size, &root))
        return 0;

    *unit = entry_unit_of(&root);
    unit->sections = view->sections;
    unit->end = entries.data + next;
    return next;
}

static inline Dwarf_Attribute *member_for(struct entry *entry, unsigned code)
{
    switch (code) {
    case DW_AT_low_pc:
        return &entry->low_pc;
    case DW_AT_high_pc:
        return &entry->high_pc;
    case DW_AT_ranges:
        return &entry->ranges;
    case DW_AT_name:
        return &entry->name;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return &entry->linkage_name;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return &entry->origin;
    case DW_AT_call_file:
        return &entry->call_file;
    case DW_AT_call_line:
        return &entry->call_line;
    case DW_AT_call_column:
        return &entry->call_column;
    default:
        return NULL;
    }
}

static bool says_tail_calls_are_listed(unsigned code)
{
    return code == DW_AT_call_all_calls || code == DW_AT_call_all_tail_calls ||
           code == DW_AT_GNU_all_call_sites || code == DW_AT_GNU_all_tail_call_sites;
}

static bool is_kept(unsigned code)
{
    struct entry entry;

    return code == DW_AT_declaration || says_tail_calls_are_listed(code) ||
           member_for(&entry, code);
}

static int keep_attribute(Dwarf_Attribute *attribute, void *context)
{
    struct entry *entry = context;

    entry->is_declaration |= attribute->code == DW_AT_declaration;
    entry->lists_tail_calls |= says_tail_calls_are_listed(attribute->code);

    Dwarf_Attribute *member = member_for(entry, attribute->code);

    if (member)
        *member = *attribute;
    return DWARF_CB_OK;
}

static void clear_entry(struct entry *entry)
{
    entry->low_pc.code = entry->high_pc.code = entry->ranges.code = 0;
    entry->name.code = entry->linkage_name.code = entry->origin.code = 0;
    entry->call_file.code = entry->call_line.code = entry->call_column.code = 0;
    entry->is_declaration = entry->lists_tail_calls = false;
}

bool entry_read(Dwarf_Die *die, struct entry *entry)
{
    clear_entry(entry);

    /* Getting to the end also proves that each value lies inside the unit. */
    return dwarf_getattrs(die, keep_attribute, entry, 0) == 1;
}

void entry_unit_skim(struct entry_unit *unit, struct skimmer *skimmer)
{
    skimmer_start(skimmer, &unit->root, unit->sections, is_kept);
    unit->skimmer = skimmer;
}

bool entry_read_in(const struct entry_unit *unit, Dwarf_Die *die, struct entry *entry)
{
    clear_entry(entry);
    return skimmer_visit(unit->skimmer, die, keep_attribute, entry) || entry_read(die, entry);
}

const uint8_t *entry_skip(const struct entry_unit *unit, Dwarf_Die *die)
{
    const uint8_t *next = skimmer_skip(unit->skimmer, die);

    if (next)
        return next;

    /* After the last sibling, libdw leaves the null entry in addr. */
    Dwarf_Die sibling = {0};

    if (dwarf_siblingof(die, &sibling) < 0)
        return NULL;
    return sibling.addr ? sibling.addr : unit->end;
}

uint64_t attribute_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word number;

    return attribute && attribute->code && dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

uint64_t attribute_offset(Dwarf_Attribute attribute)
{
    uint8_t offset_size = 4;

    dwarf_cu_info(attribute.cu, NULL, NULL, NULL, NULL, NULL, NULL, &offset_size);

    attribute.code = DW_AT_const_value;
    if (attribute.form == DW_FORM_sec_offset)
        attribute.form = offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;
    else if (attribute.form == DW_FORM_loclistx)
        attribute.form = DW_FORM_udata;
    return attribute_number(&attribute);
}

bool attribute_target(Dwarf_Attribute *attribute, Dwarf_Die *target)
{
    if (!attribute || !attribute->code)
        return false;
    if (attribute->form != DW_FORM_ref_sup4 && attribute->form != DW_FORM_ref_sup8)
        return dwarf_formref_die(attribute, target) != NULL;

    /* Before 0.196, libdw looks for these in the file that refers. */
    Dwarf *supplement = dwarf_getalt(dwarf_cu_getdwarf(attribute->cu));
    Dwarf_Attribute offset = *attribute;
    Dwarf_Word number;

    offset.code = DW_AT_const_value;
    offset.form = attribute->form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
    return supplement && dwarf_formudata(&offset, &number) == 0 &&
           dwarf_offdie(supplement, number, target);
}

static struct text attribute_string(Dwarf_Attribute attribute)
{
    struct text string = text_of(attribute.code ? dwarf_formstring(&attribute) : NULL);

    return string.size ? string : (struct text){0};
}

static Dwarf_Attribute *either_attribute(Dwarf_Die *die, unsigned code, unsigned other_code,
                                         Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, code, attribute) ||
                   (other_code && dwarf_attr(die, other_code, attribute))
               ? attribute
               : NULL;
}

struct text die_string(Dwarf_Die *die, unsigned code, unsigned other_code)
{
    Dwarf_Attribute attribute;
    struct entry whole;

    if (!either_attribute(die, code, other_code, &attribute) || !entry_read(die, &whole))
        return (struct text){0};

    struct text string = attribute_string(attribute);

    return string.size <= LIMIT_NAME_LENGTH ? string : (struct text){0};
}

/* Moves to the entry that has the attribute. */
static Dwarf_Attribute *seek_inherited(Dwarf_Die *die, unsigned code, Dwarf_Attribute *attribute)
{
    for (unsigned followed = 0; followed < LONGEST_ORIGIN_CHAIN; followed++) {
        if (dwarf_attr(die, code, attribute))
            return attribute;
        if (!attribute_target(
                either_attribute(die, DW_AT_abstract_origin, DW_AT_specification, attribute), die))
            break;
    }
    return NULL;
}

Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned code, Dwarf_Attribute *attribute)
{
    Dwarf_Die at = *die;

    return seek_inherited(&at, code, attribute);
}

struct text die_inherited_string(Dwarf_Die die, unsigned code)
{
    Dwarf_Attribute attribute;

    return seek_inherited(&die, code, &attribute) ? die_string(&die, code, 0) : (struct text){0};
}

uint64_t die_inherited_number(Dwarf_Die die, unsigned code)
{
    Dwarf_Attribute attribute;

    return attribute_number(seek_inherited(&die, code, &attribute));
}

bool die_constant(Dwarf_Die *die, unsigned code, uint64_t *number)
{
    Dwarf_Attribute attribute;

    return dwarf_attr(die, code, &attribute) && dwarf_formudata(&attribute, number) == 0;
}

bool die_follow_type(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;

    if (!attribute_target(die_inherited(die, DW_AT_type, &attribute), die))
        return false;
    if (attribute_target(dwarf_attr(die, DW_AT_signature, &attribute), &target))
        *die = target;
    return true;
}

uint64_t die_number(Dwarf_Die *die, unsigned code, unsigned other_code)
{
    Dwarf_Attribute attribute;

    return attribute_number(either_attribute(die, code, other_code, &attribute));
}

bool language_is_c(uint64_t language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANG_C17;
}

bool language_is_cplusplus(uint64_t language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == LANG_C_PLUS_PLUS_17 || language == LANG_C_PLUS_PLUS_20 ||
           language == LANG_C_PLUS_PLUS_23;
}

/* A split unit's lists have no DW_AT_rnglists_base: their table of offsets follows the header. */
static uint64_t split_list_offset(const struct entry_unit *unit, uint64_t number)
{
    struct cursor cursor =
        cursor_over(unit->sections->bytes[DEBUG_RNGLISTS], unit->sections->big_endian);
    uint64_t table = unit->offset_size == 8 ? 20 : 12;

    cursor_seek(&cursor, table + number * unit->offset_size);

    uint64_t offset = cursor_uint(&cursor, unit->offset_size);

    return cursor.failed ? 0 : table + offset;
}

/* Where dwarf_ranges is to start. From 0 it finds the list and the base address by itself. */
static ptrdiff_t list_start(const struct entry_unit *unit, Dwarf_Attribute *attribute)
{
    uint64_t offset = 0;

    if (attribute->form == DW_FORM_rnglistx && unit->is_split)
        offset = split_list_offset(unit, attribute_number(attribute));
    else if (attribute->form == DW_FORM_sec_offset)
        offset = attribute_number(attribute);

    return offset > 1 && offset <= PTRDIFF_MAX ? (ptrdiff_t)offset : 0;
}

static bool add_range_list(const struct entry_unit *unit, Dwarf_Die *die,
                           Dwarf_Attribute *attribute, struct range_list *ranges)
{
    ptrdiff_t offset = list_start(unit, attribute);
    bool base_is_missing = offset == 0 && unit->is_split;
    Dwarf_Addr base = unit->base_address;
    Dwarf_Addr start;
    Dwarf_Addr end;

    while ((offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0) {
        uint64_t missing = base_is_missing && base == 0 ? unit->base_address : 0;

        if (start < end || (start == end && unit->keeps_empty_ranges))
            *ARRAY_PUSH(ranges) = (struct range){.start = start + missing, .end = end + missing};
    }
    return offset == 0;
}

bool entry_add_ranges(const struct entry_unit *unit, Dwarf_Die *die, struct entry *entry,
                      struct range_list *ranges)
{
    Dwarf_Addr start;
    Dwarf_Addr end;

    if (entry->ranges.code)
        return add_range_list(unit, die, &entry->ranges, ranges);
    if (!entry->low_pc.code || !entry->high_pc.code)
        return true;
    if (dwarf_formaddr(&entry->low_pc, &start) != 0)
        return false;

    /* Since version 4 it is most often a length. */
    if (dwarf_formaddr(&entry->high_pc, &end) != 0)
        end = start + attribute_number(&entry->high_pc);

    if (start < end || (start == end && unit->keeps_empty_ranges))
        *ARRAY_PUSH(ranges) = (struct range){.start = start, .end = end};
    return true;
}

struct text entry_function_name(const struct entry_unit *unit, const struct entry *entry,
                                bool *is_linkage_name)
{
    struct entry origin_entry;
    struct text plain = {0};

    for (unsigned followed = 0; followed < LONGEST_ORIGIN_CHAIN; followed++) {
        struct text linkage = attribute_string(entry->linkage_name);
        Dwarf_Attribute origin = entry->origin;
        Dwarf_Die die;

        *is_linkage_name = linkage.data != NULL;
        if (linkage.data)
            return linkage;
        if (!plain.data)
            plain = attribute_string(entry->name);

        if (!attribute_target(&origin, &die) || !entry_read_in(unit, &die, &origin_entry))
            break;
        entry = &origin_entry;
    }
    return plain;
}
