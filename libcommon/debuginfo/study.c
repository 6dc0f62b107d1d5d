#include "debuginfo/study.h"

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
        study->source = dwarf_source_open(files, &study->symbols, &study->search,
                                          DEBUG_ALL_SECTIONS | DEBUG_LOCATION_SECTIONS, &ignored);
    }
    return study;
}

void study_close(struct study *study)
{
    if (!study)
        return;

    for (size_t i = 0; i < study->split_lists.count; i++)
        debug_sections_deinit(&study->split_lists.items[i]);
    free(study->split_lists.items);
    number_map_deinit(&study->split_lists_by_file);
    unit_reading_close(&study->reading);
    unit_deinit(&study->unit);
    source_close(study->source);
    symbol_set_deinit(&study->symbols);
    object_files_deinit(&study->files);
    search_deinit(&study->search);
    free(study);
}

bool study_unit_at(struct study *study, uint64_t vaddr)
{
    uint32_t owner = study->source ? steps_value_at(&study->source->owners, vaddr) : 0;
    struct error ignored;

    if (owner && owner != study->owner) {
        unit_reading_close(&study->reading);
        unit_clear(&study->unit);

        bool is_read = dwarf_source_read_open(study->source, owner - 1, &study->unit,
                                              &study->reading, &ignored);

        study->owner = is_read ? owner : 0;
    }
    return owner && owner == study->owner && object_files_check_unchanged(&study->files, &ignored);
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

struct unit_locations study_locations(struct study *study, const struct entry_unit *unit,
                                      const struct split_unit *split)
{
    const struct debug_sections *main = dwarf_source_sections(study->source);
    enum debug_section lists = unit->version < 5 ? DEBUG_LOC : DEBUG_LOCLISTS;

    if (!unit->is_split)
        return unit_locations_of(unit, main->bytes[lists], main->bytes[DEBUG_ADDR],
                                 main->big_endian);

    return unit_locations_of(
        unit, span_from(split_lists(study, split->file)->bytes[lists], split->locations_offset),
        split->sections.bytes[DEBUG_ADDR], main->big_endian);
}

struct text study_embedded_source(struct study *study, uint64_t vaddr, struct text path)
{
    CLEANUP(buffer_deinit) struct buffer candidate = {0};

    if (!study_unit_at(study, vaddr))
        return (struct text){0};

    const struct line_program *program = study->reading.program;

    for (size_t i = 0; i < program->files.count; i++) {
        candidate.size = 0;
        if (program->files.items[i].contents.size &&
            line_program_add_path(program, i, study->reading.directory, &candidate) &&
            text_equal(buffer_text(&candidate), path))
            return program->files.items[i].contents;
    }
    return (struct text){0};
}
