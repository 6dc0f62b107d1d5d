#include "debuginfo/relocate.h"

#include "arch/debug_relocations.h"
#include "elf/relocations.h"
#include "elf/symbol_table.h"

const struct elf_section *debug_relocations_for(const struct elf_file *elf,
                                                const struct elf_section *section)
{
    const struct elf_layout *layout = &elf->layout;

    for (size_t i = 0; layout->type == ET_REL && i < layout->section_count; i++) {
        const struct elf_section *table = &layout->sections[i];

        if (section_is_relocation_table(table) &&
            table->info == (size_t)(section - layout->sections))
            return table;
    }
    return NULL;
}

static uint64_t symbol_vaddr(const struct symbol_table *symbols, uint32_t number)
{
    const struct elf_layout *layout = &symbols->elf->layout;
    struct elf_symbol symbol;

    if (!symbol_table_get(symbols, number, &symbol))
        return 0;
    if (symbol.section == 0 || symbol.section >= layout->section_count)
        return symbol.absolute ? symbol.value : 0;
    if (symbols->elf->arch->thumb_bit && symbol.type == STT_FUNC)
        symbol.value &= ~UINT64_C(1);
    return layout->sections[symbol.section].vaddr + symbol.value;
}

static void store(uint8_t *field, size_t size, uint64_t value, bool is_uleb128, bool big_endian)
{
    for (size_t i = 0; i < size; i++) {
        if (is_uleb128)
            field[i] = (uint8_t)((value & 0x7f) | (i + 1 < size ? 0x80 : 0));
        else
            field[big_endian ? size - 1 - i : i] = (uint8_t)value;
        value >>= is_uleb128 ? 7 : 8;
    }
}

static bool apply(const struct elf_file *elf, const struct debug_relocation *kind, bool has_addend,
                  uint64_t place, uint64_t value, uint8_t *bytes, size_t size)
{
    struct cursor cursor = elf_cursor(elf, span_from((struct span){bytes, size}, place));
    bool is_uleb128 = kind->bits == RELOCATION_ULEB128;
    uint64_t old =
        is_uleb128 ? cursor_uleb128(&cursor) : cursor_uint(&cursor, (kind->bits + 7U) / 8);
    uint64_t mask = kind->bits >= 64 ? UINT64_MAX : (UINT64_C(1) << kind->bits) - 1;

    if (cursor.failed)
        return false;

    if (kind->effect == RELOCATION_SUBTRACT)
        value = old - value;
    else if (kind->effect == RELOCATION_ADD || !has_addend)
        value += old;
    if (kind->effect == RELOCATION_SET_PC_RELATIVE)
        value -= place;

    store(bytes + place, cursor.position, (old & ~mask) | (value & mask), is_uleb128,
          elf->big_endian);
    return true;
}

bool relocate_debug_section(const struct elf_file *elf, const struct elf_section *table,
                            uint8_t *bytes, size_t size, struct error *error)
{
    struct relocation_reader reader = relocations_in_section(elf, table);
    CLEANUP(symbol_table_deinit) struct symbol_table symbols;
    const struct debug_relocation *kind = NULL;
    struct relocation relocation;

    symbol_table_init_static(&symbols, elf);
    if (symbols.count == 0 && table->size)
        return FAIL(error, "has relocations, but the symbol table is gone");

    while (relocation_next(&reader, &relocation)) {
        if (!kind || kind->type != relocation.type)
            kind = debug_relocation_find(elf->layout.machine, relocation.type);

        if (relocation.type == 0 || (kind && kind->effect == RELOCATION_IGNORE))
            continue;
        if (!kind)
            return FAIL_UNSUPPORTED(error,
                                    "relocation type %u of %s (e_machine %u) is not supported",
                                    relocation.type, elf->arch->name, elf->layout.machine);

        uint64_t value = symbol_vaddr(&symbols, relocation.symbol) + (uint64_t)relocation.addend;

        if (!apply(elf, kind, reader.has_addends, relocation.place, value, bytes, size))
            return FAIL(error, "a relocation lies outside the section");
    }
    return !(reader.is_compact && reader.cursor.failed) ||
           FAIL(error, "its relocations are cut short");
}
