/*
 * A kernel's symbols as /proc/kallsyms or a System.map lists them: addresses, but no sizes. The
 * table owns its names. All zero is an empty table.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/line_reader.h"
#include "base/map.h"

#define KALLSYMS_HIDDEN_CAUSE                                                                      \
    "are hidden by kptr_restrict; run as root, with the sysctl kernel.kptr_restrict below 2"

struct ksym {
    uint64_t address;
    struct text name;
    const char *module; /* NULL for the kernel itself; equal names are the same pointer */
    bool is_code;
};

struct kallsyms {
    struct ksym *items; /* by address, aliases in the order of the file */
    size_t count, capacity;

    bool hidden; /* every address is 0, as under kptr_restrict */
    bool has_modules;

    /* "_stext", or failing that "_text", or NULL: what the slide is measured at. */
    const char *anchor;
    uint64_t anchor_address;

    struct arena names;
    struct keyed *by_name; /* made on first need */
};

enum kallsyms_extent {
    KALLSYMS_WHOLE,
    KALLSYMS_TO_ANCHOR, /* the kernel takes tens of milliseconds to list it all */
};

/* Fails when there is no symbol in it, and then leaves the table empty. */
bool kallsyms_read(struct kallsyms *table, struct line_reader *reader, enum kallsyms_extent extent,
                   struct error *error);

/* A path that the user typed may be a pipe. Any other must be a regular file. */
bool kallsyms_read_file(struct kallsyms *table, const char *path, bool is_typed,
                        enum kallsyms_extent extent, struct error *error);

/* To build one by hand: add each symbol, and then finish. The module's name is borrowed. */
void kallsyms_add(struct kallsyms *table, uint64_t address, char type, struct text name,
                  const char *module);
void kallsyms_finish(struct kallsyms *table);

void kallsyms_deinit(struct kallsyms *table);

/* The next symbol with this name, or NULL. `position` starts at 0. */
const struct ksym *kallsyms_named(struct kallsyms *table, struct text name, size_t *position);

/* The first such symbol of the kernel itself, or NULL. */
const struct ksym *kallsyms_core_symbol(struct kallsyms *table, const char *name);

/* The best of the last symbols at or before the address, however far away. Never a per-CPU one. */
const struct ksym *kallsyms_before(const struct kallsyms *table, uint64_t address);

/* The distance to the next symbol, or 0 when that is another owner's or there is none. */
uint64_t kallsyms_distance(const struct kallsyms *table, const struct ksym *symbol);

/* x86-64 lists a per-CPU variable by its offset in each CPU's area, which is no address. */
bool kallsyms_is_per_cpu(const struct kallsyms *table, const struct ksym *symbol);

/* True for the assembler's own marks, such as $x, which name nothing. */
bool symbol_name_is_mark(struct text name);

/* True for the names that a module's first and last functions have besides their own. */
bool symbol_name_is_module_hook(struct text name);
