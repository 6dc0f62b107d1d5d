/* DWARF as a source of units: see source.h, which is the way in. */
#pragma once

#include "debuginfo/source.h"
#include "debuginfo/unit_reading.h"

struct unit_source *dwarf_source_open(const struct object_files *files,
                                      const struct symbol_set *symbols, struct search *search,
                                      struct error *error);

/* As the source's `read` for worker 0, but leaves the unit open. Close it even after a failure. */
bool dwarf_source_read_open(struct unit_source *base, size_t number, struct unit *unit,
                            struct unit_reading *reading, struct error *error);
