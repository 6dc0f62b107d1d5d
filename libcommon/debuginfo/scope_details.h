/* What only llvm-symbolizer's replies say of a unit's scopes: see `enum variant`. */
#pragma once

#include "debuginfo/unit_reading.h"

/* Both are for a unit whose walker kept its entries. */
void unit_add_scope_details(struct unit *unit, struct unit_reading *reading);
void unit_shorten_names(struct unit *unit, const struct unit_reading *reading);
