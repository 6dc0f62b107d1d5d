/* One raw symbol table of an ELF file, .symtab or .dynsym. It borrows from the file. */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"

struct elf_symbol {
    struct text name; /* as stored: in .symtab it may end in @VERSION */
    uint64_t value, size;
    uint8_t type, binding;

    /* Its section's number. Undefined, absolute and common symbols have 0. */
    uint32_t section;
    bool absolute;
};

struct symbol_table {
    const struct elf_file *elf;
    size_t count;
    struct span entries, strings, extended_sections;

    struct span version_numbers;
    struct number_map version_names; /* from a version's number to its name's offset in `strings` */
};

/* A table that the file does not have is empty. The dynamic one needs no section headers. */
void symbol_table_init_static(struct symbol_table *table, const struct elf_file *elf);
void symbol_table_init_dynamic(struct symbol_table *table, const struct elf_file *elf);
void symbol_table_deinit(struct symbol_table *table);

/* False when there is no such entry. A name that cannot be read is empty. */
bool symbol_table_get(const struct symbol_table *table, size_t number, struct elf_symbol *symbol);

/* The version of a dynamic symbol, if it has one. `hidden` says that it is not the default. */
struct text symbol_table_version(const struct symbol_table *table, size_t number, bool *hidden);
