/*
 * Reads DWARF with the readers that an index is built with, and keeps almost nothing, so that what
 * the other commands would call malformed is found here. The errors give only a cause.
 */
#pragma once

#include "debuginfo/entries.h"
#include "debuginfo/live_code.h"
#include "debuginfo/sections.h"
#include "package/sources.h"

/* As in the reader of units: this little after the last may be padding. */
#define DWARF_MOST_PADDING 7

/* A version that is newer than ours has the code ENOTSUP. */
bool dwarf_check_versions(const struct debug_sections *sections, struct error *error);

struct dwarf_summary {
    /* Set by the caller. */
    bool is_known_machine, is_linked;
    struct span gdb_index;
    struct source_list *sources; /* or NULL */

    struct step_list lined; /* 1 for code that has a source line; the caller frees it */
    struct text source;     /* of main(), or else of the first unit; borrowed from the sections */
};

/* Every line table, and every unit that has code. Fills the rest of the summary. */
bool dwarf_check_code(const struct debug_sections *sections, const struct live_code *code,
                      struct dwarf_summary *summary, struct error *error);

/* The line tables of a dwz file, which only list files. */
bool dwarf_check_file_tables(const struct debug_sections *sections, struct error *error);
