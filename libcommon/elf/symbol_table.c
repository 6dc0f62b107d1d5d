#include "elf/symbol_table.h"

#define VERSION_HIDDEN 0x8000

/* Never sh_entsize, which files get wrong. */
static size_t entry_size(const struct elf_file *elf)
{
    return elf->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static const struct elf_section *section_of_type(const struct elf_file *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->layout.section_count; i++) {
        if (elf->layout.sections[i].type == type)
            return &elf->layout.sections[i];
    }
    return NULL;
}

static void init_from_section(struct symbol_table *table, const struct elf_file *elf, uint32_t type)
{
    const struct elf_section *section = section_of_type(elf, type);

    *table = (struct symbol_table){.elf = elf};
    if (!section || section->link >= elf->layout.section_count)
        return;

    table->entries = elf_section_bytes(elf, section);
    table->strings = elf_section_bytes(elf, &elf->layout.sections[section->link]);
    table->count = table->entries.size / entry_size(elf);
}

void symbol_table_init_static(struct symbol_table *table, const struct elf_file *elf)
{
    init_from_section(table, elf, SHT_SYMTAB);
    table->extended_sections = elf_section_bytes(elf, section_of_type(elf, SHT_SYMTAB_SHNDX));
}

static struct span dynamic_bytes(const struct elf_file *elf, int64_t tag)
{
    uint64_t vaddr;

    return elf_dynamic_value(elf, tag, &vaddr) ? elf_bytes_from(elf, vaddr) : (struct span){0};
}

/* The table has no size of its own: its last entry ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(const struct elf_file *elf, struct span hash)
{
    struct cursor cursor = elf_cursor(elf, hash);
    uint32_t bucket_count = cursor_u32(&cursor);
    uint32_t first_hashed = cursor_u32(&cursor);
    uint32_t bloom_words = cursor_u32(&cursor);
    uint64_t last = 0;

    cursor_skip(&cursor, 4 + (uint64_t)bloom_words * elf_word_size(elf));
    for (uint32_t i = 0; i < bucket_count && !cursor.failed; i++) {
        uint32_t start = cursor_u32(&cursor);

        last = MAX_OF(last, start);
    }
    if (cursor.failed || last < first_hashed)
        return first_hashed;

    cursor_skip(&cursor, 4 * (last - first_hashed));
    while (!(cursor_u32(&cursor) & 1) && !cursor.failed)
        last++;
    return last + 1;
}

static uint64_t count_dynamic_symbols(const struct elf_file *elf)
{
    struct span gnu_hash = dynamic_bytes(elf, DT_GNU_HASH);
    struct cursor hash = elf_cursor(elf, dynamic_bytes(elf, DT_HASH));
    size_t width = elf->is_64 && elf->layout.machine == EM_S390 ? 8 : 4;

    cursor_skip(&hash, width);

    uint64_t chain_count = cursor_uint(&hash, width);

    return hash.failed ? count_by_gnu_hash(elf, gnu_hash) : chain_count;
}

static uint32_t field(const struct elf_file *elf, struct span record, size_t offset, size_t size)
{
    struct cursor cursor = elf_cursor(elf, span_from(record, offset));

    return (uint32_t)cursor_uint(&cursor, size);
}

/* The record that a field leads to. It is empty at the end of a chain. */
static struct span linked(const struct elf_file *elf, struct span record, size_t offset)
{
    uint32_t distance = field(elf, record, offset, 4);

    return distance ? span_from(record, distance) : (struct span){0};
}

static void add_version(struct symbol_table *table, uint32_t number, uint32_t name)
{
    if (number > VER_NDX_GLOBAL && name)
        number_map_put(&table->version_names, number, name);
}

/* The records are alike in both classes. */
static void read_versions(struct symbol_table *table, const struct elf_file *elf)
{
    unsigned seen = 0;

    for (struct span defined = dynamic_bytes(elf, DT_VERDEF);
         defined.size && seen++ < VERSION_HIDDEN;
         defined = linked(elf, defined, offsetof(Elf64_Verdef, vd_next)))
        add_version(table, field(elf, defined, offsetof(Elf64_Verdef, vd_ndx), 2),
                    field(elf, linked(elf, defined, offsetof(Elf64_Verdef, vd_aux)), 0, 4));

    seen = 0;
    for (struct span library = dynamic_bytes(elf, DT_VERNEED);
         library.size && seen++ < VERSION_HIDDEN;
         library = linked(elf, library, offsetof(Elf64_Verneed, vn_next))) {
        for (struct span needed = linked(elf, library, offsetof(Elf64_Verneed, vn_aux));
             needed.size && seen++ < VERSION_HIDDEN;
             needed = linked(elf, needed, offsetof(Elf64_Vernaux, vna_next)))
            add_version(table, field(elf, needed, offsetof(Elf64_Vernaux, vna_other), 2),
                        field(elf, needed, offsetof(Elf64_Vernaux, vna_name), 4));
    }
}

void symbol_table_init_dynamic(struct symbol_table *table, const struct elf_file *elf)
{
    init_from_section(table, elf, SHT_DYNSYM);

    if (table->count == 0) {
        uint64_t count = count_dynamic_symbols(elf);

        table->entries = dynamic_bytes(elf, DT_SYMTAB);
        table->strings = dynamic_bytes(elf, DT_STRTAB);
        table->count = MIN_OF(count, table->entries.size / entry_size(elf));
    }

    table->version_numbers = dynamic_bytes(elf, DT_VERSYM);
    read_versions(table, elf);
}

void symbol_table_deinit(struct symbol_table *table)
{
    number_map_deinit(&table->version_names);
}

static uint32_t section_number(const struct symbol_table *table, size_t number, uint16_t stored)
{
    if (stored != SHN_XINDEX)
        return stored < SHN_LORESERVE ? stored : 0;
    return field(table->elf, table->extended_sections, 4 * number, 4);
}

bool symbol_table_get(const struct symbol_table *table, size_t number, struct elf_symbol *symbol)
{
    const struct elf_file *elf = table->elf;

    /* Not against `count`: DT_GNU_HASH leaves out undefined symbols, which relocations name. */
    struct cursor cursor = elf_cursor(
        elf, span_part(table->entries, (uint64_t)number * entry_size(elf), entry_size(elf)));
    struct text name = span_string(table->strings, cursor_u32(&cursor));

    if (!elf->is_64) {
        symbol->value = cursor_u32(&cursor);
        symbol->size = cursor_u32(&cursor);
    }

    uint8_t info = cursor_u8(&cursor);

    cursor_skip(&cursor, 1); /* its visibility */

    uint16_t section = cursor_u16(&cursor);

    if (elf->is_64) {
        symbol->value = cursor_u64(&cursor);
        symbol->size = cursor_u64(&cursor);
    }

    symbol->name = name.data ? name : text_of("");
    symbol->type = ELF64_ST_TYPE(info);
    symbol->binding = ELF64_ST_BIND(info);
    symbol->section = section_number(table, number, section);
    symbol->absolute = section == SHN_ABS;
    return !cursor.failed;
}

struct text symbol_table_version(const struct symbol_table *table, size_t number, bool *hidden)
{
    uint32_t version = field(table->elf, table->version_numbers, 2 * number, 2);
    uint64_t name = number_map_get(&table->version_names, version & (VERSION_HIDDEN - 1));

    *hidden = version & VERSION_HIDDEN;
    return name ? span_string(table->strings, name) : (struct text){0};
}
