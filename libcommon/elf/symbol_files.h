/*
 * The source file that .symtab gives for each local symbol: that of the STT_FILE entry before it.
 * It borrows from the ELF file. All zero is an empty one.
 */
#pragma once

#include "elf/symbol_table.h"

struct symbol_files {
    struct symbol_table table;
    struct number_map file_entries; /* from a hash of a symbol's name and vaddr */
};

void symbol_files_init(struct symbol_files *files, const struct elf_file *elf);
void symbol_files_deinit(struct symbol_files *files);

/* Unknown for a global symbol. */
struct text symbol_files_find(const struct symbol_files *files, struct text name, uint64_t vaddr);
