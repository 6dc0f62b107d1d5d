/*
 * The symbols of a vmlinux, a module's file or a listing, seen as the kernel sees them: each one,
 * label or function, runs up to the next. Names last as long as the module is held.
 */
#pragma once

#include "kernel/listing.h"

struct kernel_symbol {
    struct index_symbol entry; /* its name is unknown when there is no symbol */
    bool is_code;
    const struct ksym *listed; /* NULL for a file's */
};

/* The row may be NULL. */
struct kernel_symbol kernel_symbol_of_row(const struct ksym *row, uint64_t size);

/* The symbol that the kernel would print for `vaddr`. */
bool kernel_symbol_at(struct module *binary, uint64_t vaddr, struct kernel_symbol *symbol,
                      struct error *error);

/* The next one of this name. `position` starts at 0. `owner` picks a kernel module in a listing. */
bool kernel_symbol_named(struct module *binary, const char *owner, struct text name,
                         size_t *position, struct kernel_symbol *symbol, struct error *error);

struct symbol_extent {
    uint64_t size;     /* to the next symbol that kallsyms surely has */
    bool is_open;      /* nothing follows it in its section: the loader decides what comes next */
    bool has_boundary; /* it may end at the size that was asked about */
};

bool kernel_symbol_extent(struct module *binary, const struct kernel_symbol *symbol,
                          uint64_t asked_size, struct symbol_extent *extent, struct error *error);

/* False when there is no such symbol, or several. */
bool image_symbol_vaddr(struct module *binary, struct text name, uint64_t *vaddr);

/* True for a section whose symbols are offsets into each CPU's area. */
bool section_is_per_cpu(const struct elf_layout *layout, const struct elf_section *section);
