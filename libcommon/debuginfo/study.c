#include "debuginfo/study.h"

#include <stdlib.h>

#include "debuginfo/dwarf_source.h"

struct study *study_open(struct context *context, struct elf_file *binary)
{
    struct study *study = must_calloc(1, sizeof *study);
    struct object_files *files = &study->files;
    struct error ignored;

    study->search.context = context;
    files->binary = binary;
    if (!binary)
        return study;

    place_list_add_file(&files->places, context, NULL, binary->path);
    object_files_find(files, &study->search, false);

    if (object_files_dwarf(files)) {
        object_files_symbols(files, &study->symbols);
        study->source = dwarf_source_open(files, &study->symbols, &study->search, &ignored);
    }
    return study;
}

void study_close(struct study *study)
{
    if (!study)
        return;

    debug_sections_deinit(&study->locations);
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
