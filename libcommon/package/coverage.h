/* How many of the bytes of a file's functions resolve to a source line. */
#pragma once

#include "debuginfo/sections.h"
#include "elf/symbol_set.h"

/* False for a library of data, or of nothing but what the toolchain adds. */
bool has_own_code(const struct elf_file *elf);

/*
 * Under `minimum` percent, sets *shortfall to the figure and the largest gaps, for the caller to
 * free. It fails when a line table is malformed, and the error gives only a cause.
 */
bool coverage_measure(const struct elf_file *elf, const struct symbol_set *symbols,
                      const struct debug_sections *sections, double minimum, char **shortfall,
                      struct error *error);
