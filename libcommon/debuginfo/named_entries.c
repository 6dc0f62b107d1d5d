#include "debuginfo/named_entries.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/hash.h"

#define DEEPEST_NAMESPACE 32

struct named_entry {
    void *address;
    Dwarf_CU *cu;
    uint64_t earlier; /* with the same hash: its position plus one, or 0 */
};

struct listing {
    struct named_entries *names;
    enum named_kind kind;
    bool has_nested_types;
};

void named_entries_deinit(struct named_entries *names)
{
    number_map_deinit(&names->last_by_hash);
    free(names->entries.items);
}

static void add_entry(const struct listing *listing, Dwarf_Die *die)
{
    struct named_entries *names = listing->names;
    struct text name = die_inherited_string(*die, DW_AT_name);
    uint64_t hash = hash64(name.data, name.size, listing->kind);

    if (!name.data)
        return;

    *ARRAY_PUSH(&names->entries) =
        (struct named_entry){die->addr, die->cu, number_map_get(&names->last_by_hash, hash)};
    number_map_put(&names->last_by_hash, hash, names->entries.count);
}

static void add_children(const struct listing *listing, Dwarf_Die *parent, unsigned depth)
{
    bool wants_types = listing->kind == NAMED_TYPE;
    Dwarf_Die die;

    for (int status = depth < DEEPEST_NAMESPACE ? dwarf_child(parent, &die) : 1; status == 0;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_type =
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;

        if (wants_types ? is_type && !dwarf_hasattr(&die, DW_AT_declaration)
                        : tag == DW_TAG_variable && (dwarf_hasattr(&die, DW_AT_location) ||
                                                     dwarf_hasattr(&die, DW_AT_const_value)))
            add_entry(listing, &die);

        if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
            (is_type && wants_types && listing->has_nested_types))
            add_children(listing, &die, depth + 1);
    }
}

static void add_unit(void *argument, Dwarf_Die *root)
{
    struct listing *listing = argument;

    listing->has_nested_types = !language_is_c(die_number(root, DW_AT_language, 0));
    add_children(listing, root, 0);
}

void named_entries_visit(struct named_entries *names, struct study *study, enum named_kind kind,
                         struct text name, bool (*visit)(void *argument, Dwarf_Die *die),
                         void *argument)
{
    if (!names->is_listed[kind])
        study_visit_units(study, add_unit, &(struct listing){names, kind});
    names->is_listed[kind] = true;

    uint64_t at = number_map_get(&names->last_by_hash, hash64(name.data, name.size, kind));

    while (at) {
        struct named_entry entry = names->entries.items[at - 1];
        Dwarf_Die die = {.addr = entry.address, .cu = entry.cu};

        if (text_equal(die_inherited_string(die, DW_AT_name), name) && !visit(argument, &die))
            break;
        at = entry.earlier;
    }
}
