/*
 * Reads a unit's sites from its DWARF. A copy is a function's code in one place: out of line, or
 * inlined. copies.c reads where each is entered, and statements.c gives each its line table rows.
 *
 * When it optimises, gcc writes a row (a marker) for the start of each statement and of each
 * inlined call, even where no instruction is left of them. Markers are copied with the code around
 * them.
 */
#pragma once

#include "debuginfo/rows.h"
#include "debuginfo/unit_sites.h"

/* Adds sites to the scopes that `walker` has just found. The line table must have its statements.
 */
void copies_read_sites(const struct scope_walker *walker, struct unit_files *files);

/* The rest is for those files, and unmarked.c. Vaddrs are the DWARF's own. */

/* What the copies of one function have in common. */
struct original {
    uint32_t shown_name, name;
    uint32_t line, column; /* of its declaration */
};

/* It has the number of its scope. */
struct copy {
    struct original original;
    uint32_t function; /* the copy out of line that it lies in, which may be itself */
    uint64_t entry;
    uint64_t hot_start, hot_end; /* of a function: the range that holds its entry */
    bool has_entry, states_entry;
    bool is_continuation; /* gcc split this off from its parent, and inlined it back */

    uint32_t lowest_line; /* of its own statements and calls */
    uint64_t lowest_at;

    uint32_t file, line, column; /* of its marker, or 0 */
    bool is_macro;               /* its statements have the line and column of its marker */
    size_t marker;               /* its position among the statements, plus one */
    size_t entered_at;           /* the same, of the latest marker so far */
};

struct copy_reader {
    const struct scope_walker *walker;
    const struct unit_claim *claim;
    const struct line_program *program;
    struct unit_files *files;
    struct unit *unit;

    struct {
        struct copy *items;
        size_t count, capacity;
    } copies;
    struct range_list ranges; /* the empty ones too; each value is a copy */
    bool has_markers;
};

static inline struct copy *copy_numbered(const struct copy_reader *reader, uint32_t number)
{
    return &reader->copies.items[number - 1];
}

/*
 * Without markers, a row begins a statement only where the line changes. This adds the line of each
 * inlined call, and the first of each copy, which may be the same as the last of the one before.
 */
void unmarked_add_statements(struct copy_reader *reader, struct statement_list *rows);

/* Adds the entries and the statements to the unit. */
void statements_read(struct copy_reader *reader);
