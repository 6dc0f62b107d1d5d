/* DWARF as a source of units: see source.h, which is the way in. */
#pragma once

#include "debuginfo/source.h"

struct unit_source *dwarf_source_open(const struct object_files *files,
                                      const struct symbol_set *symbols, struct search *search,
                                      struct error *error);
