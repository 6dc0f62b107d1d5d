#include "package/symbol_check.h"

#include "elf/symbol_table.h"

static bool check_table(const struct elf_file *elf, bool *has_names, struct error *error)
{
    CLEANUP(symbol_table_deinit) struct symbol_table table;
    const struct elf_section *section = layout_find_section(&elf->layout, ".symtab");
    size_t entry_size = elf->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    struct elf_symbol symbol;

    symbol_table_init_static(&table, elf);
    if (section && section->type == SHT_SYMTAB && section->size && table.count == 0)
        return FAIL(error, ".symtab is unreadable");
    if (section && table.count && (section->size % entry_size || section->info > table.count))
        return FAIL(error, ".symtab is truncated");

    struct cursor entries = elf_cursor(elf, span_from(table.entries, entry_size));

    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++) {
        uint32_t name = cursor_u32(&entries);

        cursor_skip(&entries, entry_size - sizeof name);
        if (name && name >= table.strings.size)
            return FAIL(error, ".symtab: the name of symbol %zu is past the end of its strings", i);
        if (symbol.section >= elf->layout.section_count)
            return FAIL(error, ".symtab: symbol %zu lies in no section", i);
        if (symbol.type == STT_FUNC && symbol.binding != STB_LOCAL && !symbol.name.size)
            return FAIL(error, ".symtab: the name of function %zu is not in its string table", i);

        /* On arm64, even a module of data alone has code: a placeholder for its PLT. */
        *has_names |= symbol.section && symbol.name.size &&
                      (symbol.type == STT_FUNC || elf->layout.type == ET_REL ||
                       elf->layout.sections[symbol.section].flags & SHF_EXECINSTR);
    }
    return true;
}

bool symbols_check(const struct elf_file *elf, bool *has_names, struct error *error)
{
    struct span packed = elf_named_section_bytes(elf, ".gnu_debugdata");

    if (!check_table(elf, has_names, error))
        return false;
    if (packed.size == 0)
        return true;

    AUTO_ELF struct elf_file *mini = elf_file_open_span(packed, ".gnu_debugdata", error);

    if (!mini)
        return false;
    if (!span_starts_with(packed,
                          "\xfd"
                          "7zXZ",
                          5))
        return FAIL(error, ".gnu_debugdata is not compressed with xz, so gdb cannot read it");
    if (mini->truncated)
        return FAIL(error, ".gnu_debugdata: truncated");
    if (check_table(mini, &(bool){false}, error))
        return true;

    error_prefix(error, ".gnu_debugdata");
    return false;
}
