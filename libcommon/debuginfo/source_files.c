#include "debuginfo/source_files.h"

#include "debuginfo/line_program.h"

bool source_files_read(struct text_map *paths, const struct elf_file *dwarf, struct error *error)
{
    CLEANUP(debug_sections_deinit) struct debug_sections sections = {0};
    CLEANUP(line_program_deinit) struct line_program program = {.options.files_only = true};
    CLEANUP(buffer_deinit) struct buffer path = {0};

    if (!debug_sections_load(&sections, dwarf,
                             1U << DEBUG_LINE | 1U << DEBUG_LINE_STR | 1U << DEBUG_STR, error))
        return false;

    for (uint64_t offset = 0; offset < sections.bytes[DEBUG_LINE].size;
         offset = program.next_offset) {
        if (!line_program_read(&program, &sections, offset, error))
            return false;

        struct text directory = program.version >= 5 && program.directories.count
                                    ? program.directories.items[0].name
                                    : (struct text){0};

        for (size_t i = 0; i < program.files.count; i++) {
            path.size = 0;
            if (line_program_add_path(&program, i, directory, &path))
                text_map_insert(paths, buffer_text(&path));
        }
    }
    return true;
}

/* Before DWARF 5 a line table lacks the compilation directory, so it may have only a path's end. */
bool source_files_have(const struct text_map *paths, struct text path)
{
    for (; path.size; text_take_field(&path, '/')) {
        if (text_map_find(paths, path))
            return true;
    }
    return false;
}
