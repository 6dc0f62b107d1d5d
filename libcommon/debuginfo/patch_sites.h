/*
 * Under -fpatchable-function-entry, as in an arm64 kernel, gcc starts a function's debug
 * information after the nops that it leaves for ftrace. They then have no line, or the last one of
 * the function before. These give them to their function, by its symbol.
 */
#pragma once

#include "base/steps.h"
#include "debuginfo/unit.h"
#include "elf/symbol_set.h"

/* Adds a range of the lowest priority for the site before each of those from `first` on. */
void patch_sites_claim(struct range_list *ranges, size_t first, const struct symbol_set *symbols);

/* Gives each site the place that its function, and not what is inlined there, starts with. */
void patch_sites_describe(struct unit *unit, const struct symbol_set *symbols);
