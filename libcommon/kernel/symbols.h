/*
 * The symbols of an indexed vmlinux or module, seen as the kernel sees them: each one, label or
 * function, runs up to the next. Names last as long as the module is held.
 */
#pragma once

#include "module/module.h"

/* The symbol that the kernel would print for `vaddr`. Its name is unknown when there is none. */
bool image_symbol_at(struct module *binary, uint64_t vaddr, struct index_symbol *symbol,
                     struct error *error);

struct symbol_extent {
    uint64_t size;     /* to the next symbol that kallsyms surely has */
    bool is_open;      /* nothing follows it in its section: the loader decides what comes next */
    bool has_boundary; /* some symbol stands exactly at the size that was asked about */
};

bool image_symbol_extent(struct module *binary, uint64_t start, uint64_t asked_size,
                         struct symbol_extent *extent, struct error *error);

/* False when there is no such symbol, or several. */
bool image_symbol_vaddr(struct module *binary, struct text name, uint64_t *vaddr);

/* True for a section whose symbols are offsets into each CPU's area. */
bool section_is_per_cpu(const struct elf_layout *layout, const struct elf_section *section);
