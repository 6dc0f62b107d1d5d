#include "elf/symbol_files.h"

#include "base/hash.h"

/* The lowest bit may mark Thumb code. */
static uint64_t key_of(struct text name, uint64_t vaddr)
{
    return hash64(name.data, name.size, vaddr >> 1);
}

void symbol_files_init(struct symbol_files *files, const struct elf_file *elf)
{
    const struct elf_layout *layout = &elf->layout;
    struct elf_symbol symbol;
    size_t file = 0;

    *files = (struct symbol_files){0};
    symbol_table_init_static(&files->table, elf);

    /* The local symbols come first. */
    for (size_t i = 1; symbol_table_get(&files->table, i, &symbol) && symbol.binding == STB_LOCAL;
         i++) {
        if (symbol.type == STT_FILE)
            file = i;
        if (!file || !symbol.section || symbol.section >= layout->section_count)
            continue;

        uint64_t base = layout->type == ET_REL ? layout->sections[symbol.section].vaddr : 0;

        number_map_put(&files->file_entries, key_of(symbol.name, base + symbol.value), file);
    }
}

void symbol_files_deinit(struct symbol_files *files)
{
    symbol_table_deinit(&files->table);
    number_map_deinit(&files->file_entries);
}

struct text symbol_files_find(const struct symbol_files *files, struct text name, uint64_t vaddr)
{
    uint64_t entry = number_map_get(&files->file_entries, key_of(name, vaddr));
    struct elf_symbol file;

    return entry && symbol_table_get(&files->table, entry, &file) && file.name.size
               ? file.name
               : (struct text){0};
}
