/* Types from DWARF, through libdw. A type is the address of its DIE's bytes. */
#include <dwarf.h>
#include <stdlib.h>

#include "debuginfo/entries.h"
#include "debuginfo/type_size.h"
#include "debuginfo/view.h"
#include "kernel/types.h"

#define LONGEST_ALIAS_CHAIN 32

struct dwarf_types {
    struct type_source base;
    struct debug_sections sections;
    struct dwarf_view view;
};

static bool entry_of(struct type_source *source, uint64_t type, Dwarf_Die *die)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    void *address = (void *)(uintptr_t)type;

    return address && dwarf_die_addr_die(((struct dwarf_types *)source)->view.dwarf, address, die);
}

static uint64_t type_of(Dwarf_Die die)
{
    return die_follow_type(&die) ? (uintptr_t)die.addr : 0;
}

/* Goes through the top level of every unit, and then of the dwz file's. `die` starts as zeros. */
static bool advance(const struct dwarf_view *view, Dwarf_Die *die)
{
    Dwarf_CU *unit = die->cu;
    Dwarf_Die root;

    if (unit && dwarf_siblingof(die, die) == 0)
        return true;

    for (Dwarf *dwarf = unit ? dwarf_cu_getdwarf(unit) : view->dwarf; dwarf;) {
        if (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) != 0) {
            dwarf = view->alt && dwarf == view->dwarf ? view->alt->dwarf : NULL;
            unit = NULL;
        } else if (root.addr && dwarf_child(&root, die) == 0) {
            return true;
        }
    }
    return false;
}

static bool next_named(struct type_source *source, struct text name, uint64_t *type)
{
    Dwarf_Die die = {0};

    if (*type && !entry_of(source, *type, &die))
        return false;

    while (advance(&((struct dwarf_types *)source)->view, &die)) {
        int tag = dwarf_tag(&die);

        if ((tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_typedef) &&
            text_equal(die_string(&die, DW_AT_name, DW_AT_name), name) &&
            !dwarf_hasattr(&die, DW_AT_declaration)) {
            *type = (uintptr_t)die.addr;
            return true;
        }
    }
    return false;
}

static struct type_facts resolve(struct type_source *source, uint64_t *type)
{
    Dwarf_Die die;
    uint64_t size;
    uint64_t count = 1;

    for (unsigned i = 0; i < LONGEST_ALIAS_CHAIN && entry_of(source, *type, &die); i++) {
        switch (dwarf_tag(&die)) {
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            return (struct type_facts){TYPE_RECORD};
        case DW_TAG_typedef:
        case DW_TAG_const_type:
        case DW_TAG_volatile_type:
        case DW_TAG_restrict_type:
        case DW_TAG_atomic_type:
            *type = type_of(die);
            break;
        case DW_TAG_array_type:
            return (struct type_facts){TYPE_ARRAY, type_of(die),
                                       variable_size(die, &size) ? size : 0,
                                       array_multiply_by_counts(&die, &count) ? count : 0};
        case DW_TAG_pointer_type:
            return (struct type_facts){TYPE_POINTER};
        default:
            return (struct type_facts){TYPE_OTHER};
        }
    }
    return (struct type_facts){TYPE_OTHER};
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

/* The position is the previous member's DIE. */
static bool next_member(struct type_source *source, uint64_t record, uint64_t *position,
                        struct type_member *member)
{
    struct dwarf_types *types = (struct dwarf_types *)source;
    uint64_t location;
    Dwarf_Die die;
    bool more = entry_of(source, *position, &die)
                    ? dwarf_siblingof(&die, &die) == 0
                    : entry_of(source, record, &die) && dwarf_child(&die, &die) == 0;

    while (more && (dwarf_tag(&die) != DW_TAG_member || !member_location(&die, &location)))
        more = dwarf_siblingof(&die, &die) == 0;
    if (!more)
        return false;

    *position = (uintptr_t)die.addr;
    *member = (struct type_member){
        .name = die_string(&die, DW_AT_name, DW_AT_name),
        .type = type_of(die),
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
    object_files_deinit(&source->files);
    free(types);
}

struct type_source *dwarf_types_open(struct context *context, const char *path, struct error *error)
{
    const unsigned wanted = 1U << DEBUG_INFO | 1U << DEBUG_ABBREV | 1U << DEBUG_STR |
                            1U << DEBUG_STR_OFFSETS | 1U << DEBUG_LINE_STR | 1U << DEBUG_TYPES;
    CLEANUP(search_deinit) struct search search = {context};
    struct dwarf_types *types = must_calloc(1, sizeof *types);
    AUTO_TYPES struct type_source *source = &types->base;
    struct object_files *files = &source->files;

    *source = (struct type_source){next_named, resolve, next_member, close_types, METHOD_DWARF};
    if (path && !(files->binary = elf_file_open(path, error)))
        return NULL;

    if (path) {
        place_list_add_file(&files->places, context, NULL, path);
        object_files_find(files, &search, false);
    }
    if (!path || !object_files_dwarf(files)) {
        error_set(error, ENOENT, "no vmlinux with DWARF was found");
        return NULL;
    }

    if (debug_sections_load(&types->sections, object_files_dwarf(files), wanted, error) &&
        debug_sections_load_alt(&types->sections, files->alt, wanted, error) &&
        dwarf_view_open(&types->view, &types->sections, error))
        return take_pointer(&source);

    error_prefix(error, path);
    return NULL;
}
