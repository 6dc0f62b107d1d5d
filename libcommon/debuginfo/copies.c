#include "debuginfo/copies.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/limits.h"
#include "debuginfo/whole_name.h"

struct walk {
    struct copy_reader reader;
    struct entry_unit entries;
    bool is_cplusplus;

    struct {
        struct original *items;
        size_t count, capacity;
    } originals;
    struct number_map originals_by_entry; /* positions plus one */
    struct parent_finder parents;
    struct buffer name;
};

static void walk_deinit(struct walk *walk)
{
    free(walk->reader.copies.items);
    free(walk->reader.ranges.items);
    free(walk->originals.items);
    number_map_deinit(&walk->originals_by_entry);
    parent_finder_deinit(&walk->parents);
    buffer_deinit(&walk->name);
}

uint32_t copies_add(struct copy_reader *reader, struct copy copy, struct unit_scope scope)
{
    uint32_t number = (uint32_t)reader->copies.count + 1;

    copy.function = scope.parent ? copy_numbered(reader, scope.parent)->function : number;
    *ARRAY_PUSH(&reader->copies) = copy;
    *ARRAY_PUSH(&reader->unit->scopes) = scope;
    return number;
}

/* Names */

static uint32_t add_name(struct walk *walk, struct text name)
{
    return name.size ? unit_add_text(&walk->reader.unit->names, name) : 0;
}

static struct original read_original(struct walk *walk, Dwarf_Die *die, const struct entry *entry,
                                     const struct copy *function)
{
    bool is_linkage_name = false;
    struct text name = entry_function_name(&walk->entries, entry, &is_linkage_name);
    uint32_t shown = add_name(walk, name);
    struct original original = {shown, shown, (uint32_t)die_inherited_number(*die, DW_AT_decl_line),
                                (uint32_t)die_inherited_number(*die, DW_AT_decl_column)};

    if (is_linkage_name || !name.size || !walk->is_cplusplus)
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

/* `function` is NULL for an inlined copy. */
static struct original original_of(struct walk *walk, Dwarf_Die *die, struct entry *entry,
                                   const struct copy *function)
{
    Dwarf_Die origin;

    if (!attribute_target(&entry->origin, &origin))
        origin = *die;

    uint64_t number = number_map_get(&walk->originals_by_entry, (uintptr_t)origin.addr);

    if (number && number <= walk->originals.count)
        return walk->originals.items[number - 1];

    struct original original = read_original(walk, die, entry, function);

    *ARRAY_PUSH(&walk->originals) = original;
    number_map_put(&walk->originals_by_entry, (uintptr_t)origin.addr, walk->originals.count);
    return original;
}

/* Copies */

/* Adds the ranges of the copy that comes next. Unless it says otherwise, the first is entered. */
static void read_extent(struct walk *walk, Dwarf_Die *die, struct entry *entry, unsigned depth,
                        struct copy *copy)
{
    struct copy_reader *reader = &walk->reader;
    size_t first = reader->ranges.count;
    uint32_t number = (uint32_t)reader->copies.count + 1;
    Dwarf_Attribute stated;
    Dwarf_Addr address;

    entry_add_ranges(&walk->entries, die, entry, &reader->ranges);

    for (size_t i = first; i < reader->ranges.count; i++) {
        struct range *range = &reader->ranges.items[i];

        range->value = number;
        range->priority = (uint64_t)depth << 32 | number;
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
        reader->has_markers |= depth > 0;
    }
}

static uint32_t add_function(struct walk *walk, Dwarf_Die *die)
{
    struct copy copy = {0};
    struct entry entry;

    if (entry_read(die, &entry)) {
        read_extent(walk, die, &entry, 0, &copy);
        copy.original = original_of(walk, die, &entry, &copy);
    }

    uint32_t name = copy.original.name;

    if (name && !text_starts_with(walk->reader.unit->names.items[name - 1], "_Z"))
        name = copy.original.shown_name;
    return copies_add(&walk->reader, copy, (struct unit_scope){.name = name});
}

static uint32_t add_inlined_call(struct walk *walk, Dwarf_Die *die, uint32_t parent, unsigned depth)
{
    struct copy_reader *reader = &walk->reader;
    struct copy copy = {0};
    struct entry entry;

    if (!entry_read(die, &entry))
        return parent;

    read_extent(walk, die, &entry, depth, &copy);
    copy.original = original_of(walk, die, &entry, NULL);

    struct unit_scope scope = {
        .name = copy.original.shown_name,
        .parent = parent,
        .call_file = entry.call_file.code
                         ? unit_files_number(reader->files, attribute_number(&entry.call_file))
                         : 0,
        .call_line = (uint32_t)attribute_number(&entry.call_line),
        .call_column = (uint32_t)attribute_number(&entry.call_column),
    };

    /* Unlike a recursive call, it is made from the function's own declaration. */
    copy.is_continuation = copy.original.name == copy_numbered(reader, parent)->original.name &&
                           (scope.call_line == 0 || (scope.call_line == copy.original.line &&
                                                     scope.call_column == copy.original.column));
    return copies_add(reader, copy, scope);
}

/* The scope walker has been through these entries, and found them sound. */
static void walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t scope, unsigned depth)
{
    Dwarf_Die die;

    for (int status = depth < LIMIT_NESTING ? dwarf_child(parent, &die) : 1; status == 0;
         status = dwarf_siblingof(&die, &die)) {
        switch (dwarf_tag(&die)) {
        case DW_TAG_inlined_subroutine:
            walk_children(walk, &die, add_inlined_call(walk, &die, scope, depth), depth + 1);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_with_stmt:
            walk_children(walk, &die, scope, depth + 1);
            break;
        default:
            /* Views number the markers at one address, and come with them. */
            if (!walk->reader.has_markers)
                walk->reader.has_markers = dwarf_hasattr(&die, DW_AT_GNU_locviews);
        }
    }
}

void copies_read_sites(const struct scope_walker *walker, struct unit_files *files)
{
    struct unit *unit = files->unit;
    CLEANUP(walk_deinit)
    struct walk walk = {
        .reader = {walker->claim, files->program, files, unit},
        .entries = *walker->entries,
        .is_cplusplus = walker->is_cplusplus,
    };

    walk.entries.keeps_empty_ranges = true;
    unit->scopes.count = unit->names.count = unit->tail_calls.count = 0;

    /* These come first, because their symbols may name the inlined copies too. */
    for (size_t i = 0; i < walker->functions.count; i++)
        add_function(&walk, &walker->functions.items[i].die);
    for (size_t i = 0; i < walker->functions.count; i++)
        walk_children(&walk, &walker->functions.items[i].die, (uint32_t)i + 1, 1);

    statements_read(&walk.reader);
}
