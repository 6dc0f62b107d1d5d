#include "debuginfo/study.h"

#include <dwarf.h>
#include <stdlib.h>

#include "debuginfo/dwarf_source.h"

struct study *study_open(struct context *context, struct elf_file *binary, const char *location,
                         const char *object_root)
{
    struct study *study = must_calloc(1, sizeof *study);
    struct object_files *files = &study->files;
    struct error ignored;

    study->search = (struct search){context, object_root, .is_repeat = true};
    files->binary = binary;
    if (!binary)
        return study;

    place_list_add_file(&files->places, context, object_root, location ? location : binary->path);
    object_files_find(files, &study->search, false);

    if (object_files_dwarf(files)) {
        object_files_symbols(files, &study->symbols);
        study->source = must_calloc(1, sizeof *study->source);
        if (!dwarf_source_init(study->source, files, &study->symbols, &study->search,
                               DEBUG_ALL_SECTIONS | DEBUG_LOCATION_SECTIONS, &ignored))
            source_close(take_pointer(&study->source));
    }

    study->view = study->file_table.view = study->source ? dwarf_source_view(study->source) : NULL;
    study->shift = files->debug_shift;
    return study;
}

void study_close(struct study *study)
{
    if (!study)
        return;

    for (size_t i = 0; i < study->units.count; i++) {
        struct open_unit *unit = study->units.items[i];

        split_unit_close(&unit->split);
        free(unit->innermost.items);
        free(unit->scopes);
        free(unit);
    }
    free(study->units.items);
    number_map_deinit(&study->units_by_number);
    number_map_deinit(&study->units_by_cu);

    for (size_t i = 0; i < study->split_lists.count; i++)
        debug_sections_deinit(&study->split_lists.items[i]);
    free(study->split_lists.items);
    number_map_deinit(&study->split_lists_by_file);
    number_map_deinit(&study->variables);
    file_table_deinit(&study->file_table);
    source_close(study->source);
    symbol_set_deinit(&study->symbols);
    object_files_deinit(&study->files);
    search_deinit(&study->search);
    free(study);
}

static const struct debug_sections *split_lists(struct study *study, const struct elf_file *file)
{
    uint64_t position = number_map_get(&study->split_lists_by_file, (uintptr_t)file);
    unsigned wanted = DEBUG_LOCATION_SECTIONS | (DEBUG_SPLIT_SECTIONS & ~DEBUG_CODE_SECTIONS);
    struct error ignored;

    if (!position) {
        debug_sections_load(ARRAY_PUSH(&study->split_lists), file, wanted, &ignored);
        position = study->split_lists.count;
        number_map_put(&study->split_lists_by_file, (uintptr_t)file, position);
    }
    return &study->split_lists.items[position - 1];
}

static struct unit_locations locations_of(struct study *study, const struct entry_unit *unit,
                                          const struct split_unit *split)
{
    const struct debug_sections *main = study->view->sections;
    enum debug_section lists = unit->version < 5 ? DEBUG_LOC : DEBUG_LOCLISTS;

    if (!unit->is_split)
        return unit_locations_of(unit, main->bytes[lists], main->bytes[DEBUG_ADDR],
                                 main->big_endian);

    return unit_locations_of(
        unit, span_from(split_lists(study, split->file)->bytes[lists], split->locations_offset),
        split->sections.bytes[DEBUG_ADDR], main->big_endian);
}

static struct open_unit *add_unit(struct study *study)
{
    return *ARRAY_PUSH(&study->units) = must_calloc(1, sizeof(struct open_unit));
}

/* For the unit that was added last, once it has its entries. */
static void describe_unit(struct study *study, struct open_unit *unit)
{
    Dwarf_Die root = unit->entries.root;

    unit->locations = locations_of(study, &unit->entries, &unit->split);
    unit->language = die_number(&root, DW_AT_language, 0);
    unit->is_by_gcc = text_starts_with(die_string(&root, DW_AT_producer, 0), "GNU ");
    number_map_put(&study->units_by_cu, (uintptr_t)root.cu, study->units.count);
}

/* One that was first reached by an entry cannot be walked, and so is opened again. */
static struct open_unit *unit_by_number(struct study *study, size_t number)
{
    if (!number_map_get(&study->units_by_number, number)) {
        struct open_unit *added = add_unit(study);

        number_map_put(&study->units_by_number, number, study->units.count);
        if (dwarf_source_open_unit(study->source, number, 0, &added->entries, &added->split))
            describe_unit(study, added);
    }

    struct open_unit *unit =
        study->units.items[number_map_get(&study->units_by_number, number) - 1];

    return unit->entries.end ? unit : NULL;
}

static void read_scopes(struct study *study, size_t number, struct open_unit *unit)
{
    CLEANUP(scope_walker_deinit) struct scope_walker walker = {.keeps_entries = true};
    CLEANUP(unit_deinit) struct unit read = {0};

    unit->has_scopes = true;
    if (!dwarf_source_walk_unit(study->source, number, unit->entries, &walker, &read))
        return;

    unit->scopes = must_calloc(read.scopes.count + 1, sizeof *unit->scopes);
    for (size_t i = 0; i < read.scopes.count; i++)
        unit->scopes[i] =
            (struct open_scope){walker.scope_entries.items[i], read.scopes.items[i].parent};

    unit->innermost = walker.innermost;
    walker.innermost = (struct step_list){0};
}

/* The unit's number plus one, or 0. */
static uint32_t owner_of(const struct study *study, uint64_t module_vaddr)
{
    return study->source ? steps_value_at(&study->source->owners, module_vaddr) : 0;
}

struct open_unit *study_unit_at(struct study *study, uint64_t module_vaddr)
{
    uint32_t owner = owner_of(study, module_vaddr);
    struct open_unit *unit = owner ? unit_by_number(study, owner - 1) : NULL;

    if (unit && !unit->has_scopes)
        read_scopes(study, owner - 1, unit);
    return unit;
}

struct open_unit *study_unit_of_entry(struct study *study, Dwarf_Die *die)
{
    uint64_t position = number_map_get(&study->units_by_cu, (uintptr_t)die->cu);

    if (position)
        return study->units.items[position - 1];

    struct open_unit *unit = add_unit(study);

    unit->entries = entry_unit_of(die);
    describe_unit(study, unit);
    return unit;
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

void study_visit_units(struct study *study, void (*visit)(void *argument, Dwarf_Die *root),
                       void *argument)
{
    struct unit_source *source = study->source;
    const struct dwarf_view *view = study->view;

    visit_all_of(view->dwarf, visit, argument);
    visit_all_of(view->alt ? view->alt->dwarf : NULL, visit, argument);

    for (size_t i = 0; i < source->unit_count; i++) {
        struct open_unit *unit = dwarf_source_is_split(source, i) ? unit_by_number(study, i) : NULL;

        if (unit)
            visit(argument, &unit->entries.root);
    }
}

struct text study_embedded_source(struct study *study, uint64_t vaddr, struct text path)
{
    CLEANUP(buffer_deinit) struct buffer candidate = {0};
    CLEANUP(file_table_deinit) struct file_table table = {study->view};
    const struct line_program *program = &table.program;
    uint32_t owner = owner_of(study, vaddr);
    struct entry_unit entries;
    struct error ignored;

    table.program.options.relative_paths =
        study->search.context->settings.variant & VARIANT_RELATIVE_PATHS;
    if (!owner || !dwarf_source_open_unit(study->source, owner - 1, 0, &entries, NULL) ||
        !file_table_read(&table, entries.root.cu) ||
        !object_files_check_unchanged(&study->files, &ignored))
        return (struct text){0};

    for (size_t i = 0; i < program->files.count; i++) {
        candidate.size = 0;
        if (program->files.items[i].contents.size &&
            line_program_add_path(program, i, table.directory, &candidate) &&
            text_equal(buffer_text(&candidate), path))
            return program->files.items[i].contents;
    }
    return (struct text){0};
}
