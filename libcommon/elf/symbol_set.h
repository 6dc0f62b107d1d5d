/*
 * The symbols of one object, merged from all of its tables and ordered so that an address finds the
 * name that a person would expect. Names are borrowed from the ELF files, which must outlive the
 * set, or live in its own arena. All zero is an empty set.
 */
#pragma once

#include "base/arena.h"
#include "elf/elf_file.h"

enum symbol_type { SYMBOL_LABEL, SYMBOL_OBJECT, SYMBOL_IFUNC, SYMBOL_FUNCTION, SYMBOL_PLT };

/* "notype", "object", "ifunc", "func" or "plt". */
const char *symbol_type_name(enum symbol_type type);

static inline bool symbol_type_is_code(enum symbol_type type)
{
    return type >= SYMBOL_IFUNC;
}

struct symbol {
    uint64_t vaddr;
    uint64_t size; /* as the table gave it */
    struct text name, version;
    enum symbol_type type;

    bool exported;     /* it is in .dynsym */
    bool local, weak;  /* its binding */
    bool old_version;  /* name@VERSION, not name@@VERSION */
    uint64_t boundary; /* a sizeless symbol may run up to here; 0 keeps it to its first byte */

    /* Set by symbol_set_finish(). */
    uint64_t reach; /* how many bytes it names */
    size_t outer;   /* how far back the next candidate stands for what it does not name, or 0 */
};

/* For a table that leaves out functions, over which a sizeless symbol must not run on. */
void symbol_keep_to_first_byte(struct symbol *symbol);

/* What stands for a name that is past the limit: its start, and "...". */
struct text symbol_name_cut(struct arena *names, struct text name);

struct symbol_set {
    struct symbol *items;
    size_t count, capacity;
    struct arena names;
    bool has_static_table;
    bool has_cut_names; /* some were past the limit, and now end in "..." */
};

void symbol_set_deinit(struct symbol_set *set);

/*
 * Adds the tables of `elf`, which is the object itself or holds symbols for it. `binary` is the
 * run-time file, whose bytes ppc64's function descriptors need. `shift` is added to each vaddr.
 */
void symbol_set_add_file(struct symbol_set *set, const struct elf_file *elf,
                         const struct elf_file *binary, uint64_t shift);

/* Sorts by vaddr, the best alias last, and drops repeats. Call it again after adding more. */
void symbol_set_finish(struct symbol_set *set);

/* The symbol that names `vaddr` in a finished set, or NULL. */
const struct symbol *symbol_set_at(const struct symbol_set *set, uint64_t vaddr);
