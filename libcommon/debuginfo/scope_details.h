/* What only llvm-symbolizer's replies say of a unit's scopes: see `enum variant`. */
#pragma once

#include "debuginfo/file_table.h"
#include "debuginfo/scopes.h"

/* Both are for a walker that has just run, and kept its entries. */
void unit_add_scope_details(const struct scope_walker *walker, struct file_table *files);
void unit_shorten_names(const struct scope_walker *walker);
