#include "debuginfo/open_units.h"

#include <dwarf.h>
#include <stdlib.h>

#include "debuginfo/dwarf_source.h"

void open_units_deinit(struct open_units *units)
{
    for (size_t i = 0; i < units->all.count; i++) {
        struct open_unit *unit = units->all.items[i];

        split_unit_close(&unit->split);
        free(unit->innermost.items);
        free(unit->scopes);
        free(unit);
    }

    free(units->all.items);
    number_map_deinit(&units->by_number);
    number_map_deinit(&units->by_cu);
}

uint64_t open_units_shift(const struct open_units *units)
{
    const struct object_files *files = &units->study->files;

    return files->debug ? files->debug_shift : 0;
}

/* Takes over the split unit. Returns the position plus one. */
static size_t add_unit(struct open_units *units, const struct entry_unit *entries,
                       struct split_unit *split)
{
    struct open_unit *unit = must_calloc(1, sizeof *unit);
    Dwarf_Die root = entries->root;

    unit->entries = *entries;
    unit->entries.skimmer = NULL;
    unit->locations = study_locations(units->study, entries, split);
    unit->language = die_number(&root, DW_AT_language, 0);
    unit->is_by_gcc = text_starts_with(die_string(&root, DW_AT_producer, 0), "GNU ");
    unit->split = *split;
    *split = (struct split_unit){0};

    *ARRAY_PUSH(&units->all) = unit;
    number_map_put(&units->by_cu, (uintptr_t)root.cu, units->all.count);
    return units->all.count;
}

static struct open_unit *unit_by_number(struct open_units *units, size_t number)
{
    uint64_t position = number_map_get(&units->by_number, number);
    CLEANUP(split_unit_close) struct split_unit split = {0};
    struct entry_unit entries;

    if (!position && dwarf_source_open_unit(units->study->source, number, &entries, &split)) {
        position = number_map_get(&units->by_cu, (uintptr_t)entries.root.cu);
        position = position ? position : add_unit(units, &entries, &split);
        number_map_put(&units->by_number, number, position);
    }
    return position ? units->all.items[position - 1] : NULL;
}

static void read_scopes(struct open_units *units, size_t number, struct open_unit *unit)
{
    CLEANUP(scope_walker_deinit) struct scope_walker walker = {.keeps_entries = true};
    CLEANUP(unit_deinit) struct unit read = {0};

    unit->has_scopes = true;
    if (!dwarf_source_walk_unit(units->study->source, number, unit->entries, &walker, &read))
        return;

    unit->scopes = must_calloc(read.scopes.count + 1, sizeof *unit->scopes);
    for (size_t i = 0; i < read.scopes.count; i++)
        unit->scopes[i] =
            (struct open_scope){walker.scope_entries.items[i], read.scopes.items[i].parent};

    unit->innermost = walker.innermost;
    walker.innermost = (struct step_list){0};
}

struct open_unit *open_units_at(struct open_units *units, uint64_t module_vaddr)
{
    uint32_t owner = steps_value_at(&units->study->source->owners, module_vaddr);
    struct open_unit *unit = owner ? unit_by_number(units, owner - 1) : NULL;

    if (unit && !unit->has_scopes)
        read_scopes(units, owner - 1, unit);
    return unit;
}

struct open_unit *open_units_of_entry(struct open_units *units, Dwarf_Die *die)
{
    uint64_t position = number_map_get(&units->by_cu, (uintptr_t)die->cu);

    if (position)
        return units->all.items[position - 1];

    struct entry_unit entries = {.root = *die};
    Dwarf_Half version = 0;
    uint8_t offset_size = 4;

    dwarf_cu_die(die->cu, &entries.root, &version, NULL, NULL, &offset_size, NULL, NULL);
    entries.version = version;
    entries.offset_size = offset_size;
    if (dwarf_lowpc(&entries.root, &entries.base_address) != 0)
        entries.base_address = 0;

    position = add_unit(units, &entries, &(struct split_unit){0});
    return units->all.items[position - 1];
}

static void visit_all_of(Dwarf *dwarf, void (*visit)(void *argument, Dwarf_Die *root),
                         void *argument)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;

    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0) {
        if (root.addr)
            visit(argument, &root);
    }
}

void open_units_visit(struct open_units *units, void (*visit)(void *argument, Dwarf_Die *root),
                      void *argument)
{
    struct unit_source *source = units->study->source;
    const struct dwarf_view *view = dwarf_source_view(source);

    visit_all_of(view->dwarf, visit, argument);
    visit_all_of(view->alt ? view->alt->dwarf : NULL, visit, argument);

    for (size_t i = 0; i < source->unit_count; i++) {
        struct open_unit *unit = dwarf_source_is_split(source, i) ? unit_by_number(units, i) : NULL;

        if (unit)
            visit(argument, &unit->entries.root);
    }
}
