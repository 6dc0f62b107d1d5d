/*
 * The tables that lead a debugger from an address to its unit: .debug_aranges and .gdb_index. Our
 * own index needs neither, but gdb trusts them. The errors give only a cause.
 */
#pragma once

#include "base/map.h"
#include "debuginfo/sections.h"

/* `units` leads from the offset of each unit to the number of bytes of its code, plus one. */
bool aranges_check(const struct debug_sections *sections, const struct number_map *units,
                   struct error *error);
bool gdb_index_check(struct span index, const struct number_map *units, struct error *error);
