/* DWARF as a source of units: see source.h, which is the way in. */
#pragma once

#include "debuginfo/scopes.h"
#include "debuginfo/source.h"

/* `sections` is the set to load: at least DEBUG_CODE_SECTIONS. A failure leaves it with no units.
 */
bool dwarf_source_init(struct unit_source *source, const struct object_files *files,
                       const struct symbol_set *symbols, struct search *search, unsigned sections,
                       struct error *error);

bool dwarf_source_read(struct unit_source *source, size_t number, unsigned worker,
                       struct unit *unit, struct error *error);

/* The rest is for those who keep entries. The view, and the walk, are worker 0's. */

const struct dwarf_view *dwarf_source_view(const struct unit_source *source);
bool dwarf_source_is_split(const struct unit_source *source, size_t number);

/* With `split`, the entries are those of its split part, if that can be read. Close it anyway. */
bool dwarf_source_open_unit(struct unit_source *source, size_t number, unsigned worker,
                            struct entry_unit *entries, struct split_unit *split);

/* Finds the scopes that the index has for such a unit, and reads no lines. */
bool dwarf_source_walk_unit(struct unit_source *source, size_t number, struct entry_unit entries,
                            struct scope_walker *walker, struct unit *unit);
