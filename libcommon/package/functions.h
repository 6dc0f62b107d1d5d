/*
 * The functions of a file, which coverage is measured over, and which of them the toolchain linked
 * in: start files, libgcc, libiberty, and a static libc or libstdc++. A packager cannot rebuild
 * those.
 */
#pragma once

#include "debuginfo/live_code.h"
#include "package/toolchain.h"

struct function {
    uint64_t vaddr, size;
    const char *name; /* mangled; NULL when it was not worth keeping */
    bool is_toolchains;
    bool is_label;    /* its symbol has no type, so it may be data */
    bool is_sizeless; /* assembly, which is taken to run up to the next function */
};

/* By vaddr, and without overlaps. It owns the names. All zero is an empty list. */
struct function_list {
    struct function *items;
    size_t count, capacity;
    struct arena names;
};

/*
 * `lined` says which code has source lines. Rust's library is left out: it is most of a small
 * program, and its lines would hide that the rest has none.
 */
void function_list_fill(struct function_list *functions, const struct elf_file *elf,
                        enum toolchain toolchain, const struct live_code *code,
                        const struct step_list *lined);
void function_list_deinit(struct function_list *functions);

bool is_in_plt(const struct elf_layout *layout, uint64_t vaddr);

/* The first of that name, or NULL. */
const struct symbol *symbol_named(const struct symbol_set *symbols, const char *name);

/* False for a library of data, or of nothing but what the toolchain adds. */
bool has_own_code(const struct elf_file *elf);
