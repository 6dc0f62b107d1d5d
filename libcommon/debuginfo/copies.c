#include "debuginfo/copies.h"

#include <dwarf.h>
#include <stdlib.h>

#include "debuginfo/whole_name.h"

struct walk {
    struct copy_reader reader;
    struct entry_unit entries;

    struct number_map first_copies; /* by the entry of their original */
    struct parent_finder parents;
    struct buffer name;
};

static void walk_deinit(struct walk *walk)
{
    free(walk->reader.copies.items);
    free(walk->reader.ranges.items);
    number_map_deinit(&walk->first_copies);
    parent_finder_deinit(&walk->parents);
    buffer_deinit(&walk->name);
}

/* Names */

static uint32_t add_name(struct walk *walk, struct text name)
{
    return name.size ? unit_add_text(&walk->reader.unit->names, name) : 0;
}

/* `function` is NULL for an inlined copy. */
static struct original read_original(struct walk *walk, Dwarf_Die *die, const struct entry *entry,
                                     const struct copy *function)
{
    bool is_linkage_name = false;
    struct text name = entry_function_name(&walk->entries, entry, &is_linkage_name);
    uint32_t shown = add_name(walk, name);
    struct original original = {shown, shown, (uint32_t)die_inherited_number(*die, DW_AT_decl_line),
                                (uint32_t)die_inherited_number(*die, DW_AT_decl_column)};

    if (is_linkage_name || !name.size || !walk->reader.walker->is_cplusplus)
        return original;

    const struct live_code *code = walk->reader.claim->code;
    struct text whole =
        function ? whole_function_name(code->symbols, function->entry + code->shift, name) : name;

    if (text_starts_with(whole, "_Z")) {
        original.name = add_name(walk, text_head(whole, text_find(whole, ".")));
        return original;
    }

    /* It is extern "C", whatever namespace it stands in. */
    if (die_inherited(die, DW_AT_external, &(Dwarf_Attribute){0}))
        return original;

    walk->name.size = 0;
    add_qualifiers(&walk->parents, die, &walk->name);
    buffer_add_text(&walk->name, name);
    original.name =
        add_name(walk, arena_copy(&walk->reader.unit->storage, buffer_text(&walk->name)));
    return original;
}

static struct original original_of(struct walk *walk, Dwarf_Die *die, struct entry *entry,
                                   uint32_t number)
{
    const struct copy *copy = copy_numbered(&walk->reader, number);
    Dwarf_Die origin;

    if (!attribute_target(&entry->origin, &origin))
        origin = *die;

    uint32_t first = (uint32_t)number_map_get(&walk->first_copies, (uintptr_t)origin.addr);

    if (first)
        return copy_numbered(&walk->reader, first)->original;

    number_map_put(&walk->first_copies, (uintptr_t)origin.addr, number);
    return read_original(walk, die, entry, copy->function == number ? copy : NULL);
}

/* Copies */

/* Adds the ranges of a copy. Unless it says otherwise, the first is entered. */
static void read_extent(struct walk *walk, Dwarf_Die *die, struct entry *entry, uint32_t number)
{
    struct copy_reader *reader = &walk->reader;
    size_t first = reader->ranges.count;
    struct copy *copy = copy_numbered(reader, number);
    Dwarf_Attribute stated;
    Dwarf_Addr address;

    entry_add_ranges(&walk->entries, die, entry, &reader->ranges);

    for (size_t i = first; i < reader->ranges.count; i++) {
        struct range *range = &reader->ranges.items[i];

        range->value = number;
        if (!copy->has_entry && range->start < range->end) {
            copy->has_entry = true;
            copy->entry = copy->hot_start = range->start;
            copy->hot_end = range->end;
        }
    }

    if (!dwarf_attr(die, DW_AT_entry_pc, &stated))
        return;

    copy->states_entry = true;

    /* Since version 5 it may be a distance. */
    if (dwarf_formaddr(&stated, &address) != 0) {
        copy->entry += attribute_number(&stated);
    } else {
        copy->entry = address;
        copy->has_entry = true;
        reader->has_markers |= copy->function != number;
    }
}

static void read_copy(struct walk *walk, Dwarf_Die *die, uint32_t number)
{
    struct copy_reader *reader = &walk->reader;
    struct unit_scope *scope = &reader->unit->scopes.items[number - 1];
    struct copy *copy = copy_numbered(reader, number);
    const struct copy *parent = scope->parent ? copy_numbered(reader, scope->parent) : NULL;
    struct entry entry;

    /* The scope walker has read it, and found it sound. */
    entry_read_in(&walk->entries, die, &entry);
    copy->function = parent ? parent->function : number;
    read_extent(walk, die, &entry, number);

    struct original original = copy->original = original_of(walk, die, &entry, number);
    bool shows_mangled = !parent && original.name &&
                         text_starts_with(reader->unit->names.items[original.name - 1], "_Z");

    scope->name = shows_mangled ? original.name : original.shown_name;

    /* Unlike a recursive call, it is made from the function's own declaration. */
    copy->is_continuation = parent && original.name == parent->original.name &&
                            (scope->call_line == 0 || (scope->call_line == original.line &&
                                                       scope->call_column == original.column));
}

void copies_read_sites(const struct scope_walker *walker, struct unit_files *files)
{
    struct unit *unit = files->unit;
    CLEANUP(walk_deinit)
    struct walk walk = {
        .reader = {walker, walker->claim, files->program, files, unit},
        .entries = *walker->entries,
        .parents = {walker->entries},
    };

    /* Views number the markers at one address, and come with them. */
    walk.reader.has_markers = walker->has_views;
    walk.entries.keeps_empty_ranges = true;
    unit->names.count = unit->tail_calls.count = 0;
    unit_files_renumber_calls(files);

    for (size_t i = 0; i < unit->scopes.count; i++)
        *ARRAY_PUSH(&walk.reader.copies) = (struct copy){0};

    /* Functions come first, because their symbols may name the inlined copies too. */
    for (int inlined = 0; inlined <= 1; inlined++) {
        for (uint32_t i = 0; i < unit->scopes.count; i++) {
            if ((unit->scopes.items[i].parent != 0) == inlined)
                read_copy(&walk, &walker->scope_entries.items[i], i + 1);
        }
    }

    statements_read(&walk.reader);
}
