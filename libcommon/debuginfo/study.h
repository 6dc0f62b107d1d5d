/*
 * An object's DWARF, opened on request for what no index holds: local variables and embedded
 * source. It keeps one unit open, the last that was asked about.
 */
#pragma once

#include "context/context.h"
#include "debuginfo/location_list.h"
#include "debuginfo/unit_reading.h"

/* Read its fields only after study_unit_at() has succeeded. */
struct study {
    struct object_files files;
    struct search search;
    struct symbol_set symbols;
    struct unit_source *source; /* or NULL */

    uint32_t owner; /* the open unit's number plus one, or 0 */
    struct unit unit;
    struct unit_reading reading;

    /* The location lists of each .dwo or .dwp file, loaded on first need. */
    struct number_map split_lists_by_file; /* positions plus one */
    struct {
        struct debug_sections *items;
        size_t count, capacity;
    } split_lists;
};

/*
 * Takes over `binary`, which may be NULL. Never NULL: without DWARF, there are just no units. The
 * last two are as in a module's origin, and may be NULL.
 */
struct study *study_open(struct context *context, struct elf_file *binary, const char *location,
                         const char *object_root);

/* NULL is allowed. */
void study_close(struct study *study);

/* Opens the unit that owns `vaddr`. What was drawn from another unit is then gone. */
bool study_unit_at(struct study *study, uint64_t vaddr);

/* `split` is that unit's split part, if it is one. */
struct unit_locations study_locations(struct study *study, const struct entry_unit *unit,
                                      const struct split_unit *split);

/* The text that the compiler embedded for a source file of the unit at `vaddr`, or unknown. */
struct text study_embedded_source(struct study *study, uint64_t vaddr, struct text path);
