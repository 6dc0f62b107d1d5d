/* Types from DWARF, through libdw. A type is the place of its entry in `entries`, plus one. */
#include <dwarf.h>
#include <stdlib.h>

#include "debuginfo/entries.h"
#include "debuginfo/view.h"
#include "kernel/types.h"

struct dwarf_types {
    struct type_source base;
    struct debug_sections sections, alt_sections;
    struct dwarf_view view;

    struct {
        Dwarf_Die *items;
        size_t count, capacity;
    } entries;

    /* Where the search for a name stands. */
    Dwarf *dwarf;
    Dwarf_CU *unit;
    Dwarf_Die current;
    bool in_unit;
};

static uint64_t keep(struct dwarf_types *types, const Dwarf_Die *die)
{
    *ARRAY_PUSH(&types->entries) = *die;
    return types->entries.count;
}

static bool entry_of(struct type_source *source, uint64_t type, Dwarf_Die *die)
{
    const struct dwarf_types *types = (struct dwarf_types *)source;

    if (type)
        *die = types->entries.items[type - 1];
    return type != 0;
}

static uint64_t referenced(struct type_source *source, Dwarf_Die *die, unsigned code)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;

    if (!attribute_target(dwarf_attr(die, code, &attribute), &target))
        return 0;
    return keep((struct dwarf_types *)source, &target);
}

/* A damaged sibling link may point backwards. */
static bool to_sibling(Dwarf_Die *die)
{
    const char *before = die->addr;

    return dwarf_siblingof(die, die) == 0 && (const char *)die->addr > before;
}

/* Goes through the top level of every unit, and then of the dwz file's. */
static bool advance(struct dwarf_types *types)
{
    Dwarf_Die root;

    if (types->in_unit && to_sibling(&types->current))
        return true;

    while (types->dwarf) {
        if (dwarf_get_units(types->dwarf, types->unit, &types->unit, NULL, NULL, &root, NULL) !=
            0) {
            types->dwarf = types->view.alt && types->dwarf == types->view.dwarf
                               ? types->view.alt->dwarf
                               : NULL;
            types->unit = NULL;
        } else if (root.addr && dwarf_child(&root, &types->current) == 0) {
            types->in_unit = true;
            return true;
        }
    }
    return false;
}

static bool next_named(struct type_source *source, struct text name, uint64_t *position,
                       uint64_t *type)
{
    struct dwarf_types *types = (struct dwarf_types *)source;

    if ((*position)++ == 0) {
        types->dwarf = types->view.dwarf;
        types->unit = NULL;
        types->in_unit = false;
    }

    /* The types of the one before are done with. */
    types->entries.count = 0;

    while (advance(types)) {
        Dwarf_Die *die = &types->current;
        int tag = dwarf_tag(die);

        if ((tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_typedef) &&
            text_equal(die_string(die, DW_AT_name, DW_AT_name), name) &&
            !dwarf_hasattr(die, DW_AT_declaration)) {
            *type = keep(types, die);
            return true;
        }
    }
    return false;
}

static uint64_t element_count(Dwarf_Die *array)
{
    uint64_t count = 1;
    Dwarf_Die range;

    for (bool more = dwarf_child(array, &range) == 0; more; more = to_sibling(&range)) {
        if (dwarf_hasattr(&range, DW_AT_upper_bound))
            count *= die_number(&range, DW_AT_upper_bound, DW_AT_upper_bound) + 1;
        else
            count *= die_number(&range, DW_AT_count, DW_AT_count);
    }
    return count;
}

static bool describe(struct type_source *source, uint64_t type, struct type_facts *facts)
{
    uint8_t address_size = 0;
    Dwarf_Die die;
    Dwarf_Die root;

    if (!entry_of(source, type, &die))
        return false;

    *facts = (struct type_facts){.size = die_number(&die, DW_AT_byte_size, DW_AT_byte_size)};

    switch (dwarf_tag(&die)) {
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        facts->target = referenced(source, &die, DW_AT_signature);
        facts->kind = facts->target ? TYPE_ALIAS : TYPE_RECORD;
        break;
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        facts->kind = TYPE_ALIAS;
        facts->target = referenced(source, &die, DW_AT_type);
        break;
    case DW_TAG_array_type:
        facts->kind = TYPE_ARRAY;
        facts->target = referenced(source, &die, DW_AT_type);
        facts->count = element_count(&die);
        break;
    case DW_TAG_pointer_type:
        dwarf_diecu(&die, &root, &address_size, NULL);
        facts->kind = TYPE_POINTER;
        facts->size = address_size;
        break;
    default:
        break;
    }
    return true;
}

/* Before version 3 it was an expression. A union's members have none. */
static bool member_location(Dwarf_Die *die, uint64_t *location)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    *location = 0;
    if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
        dwarf_formudata(&attribute, location) == 0)
        return true;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1)
        return false;

    *location = operations[0].number;
    return operations[0].atom == DW_OP_plus_uconst;
}

/* Version 4 counts a bit-field's place from the high end of the word that holds it. */
static uint64_t bits_into_word(const struct dwarf_types *types, Dwarf_Die *die)
{
    uint64_t from_high_end = die_number(die, DW_AT_bit_offset, DW_AT_bit_offset);

    if (!dwarf_hasattr(die, DW_AT_bit_offset) || types->sections.big_endian)
        return from_high_end;
    return 8 * die_number(die, DW_AT_byte_size, DW_AT_byte_size) - from_high_end -
           die_number(die, DW_AT_bit_size, DW_AT_bit_size);
}

/* The position is the member before, as a type. */
static bool next_member(struct type_source *source, uint64_t record, uint64_t *position,
                        struct type_member *member)
{
    struct dwarf_types *types = (struct dwarf_types *)source;
    uint64_t location;
    Dwarf_Die die;
    bool more = entry_of(source, *position, &die)
                    ? to_sibling(&die)
                    : entry_of(source, record, &die) && dwarf_child(&die, &die) == 0;

    while (more && (dwarf_tag(&die) != DW_TAG_member || !member_location(&die, &location)))
        more = to_sibling(&die);
    if (!more)
        return false;

    *position = keep(types, &die);
    *member = (struct type_member){
        .name = die_string(&die, DW_AT_name, DW_AT_name),
        .type = referenced(source, &die, DW_AT_type),
        .bit_offset = 8 * location + bits_into_word(types, &die) +
                      die_number(&die, DW_AT_data_bit_offset, DW_AT_data_bit_offset),
        .is_bit_field = dwarf_hasattr(&die, DW_AT_bit_size),
    };
    return true;
}

static void close_types(struct type_source *source)
{
    struct dwarf_types *types = (struct dwarf_types *)source;

    dwarf_view_close(&types->view);
    debug_sections_deinit(&types->sections);
    debug_sections_deinit(&types->alt_sections);
    free(types->entries.items);
    free(types);
}

struct type_source *dwarf_types_open(const struct object_files *files, struct error *error)
{
    const unsigned wanted = 1U << DEBUG_INFO | 1U << DEBUG_ABBREV | 1U << DEBUG_STR |
                            1U << DEBUG_STR_OFFSETS | 1U << DEBUG_LINE_STR | 1U << DEBUG_TYPES;
    struct dwarf_types *types = must_calloc(1, sizeof *types);
    AUTO_TYPES struct type_source *source = &types->base;

    types->base = (struct type_source){next_named, describe, next_member, close_types};

    if (!debug_sections_load(&types->sections, object_files_dwarf(files), wanted, error) ||
        (files->alt && !debug_sections_load(&types->alt_sections, files->alt, wanted, error)) ||
        !dwarf_view_open(&types->view, &types->sections, files->alt ? &types->alt_sections : NULL,
                         error))
        return NULL;
    return take_pointer(&source);
}
