/* The size of a variable's type. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* False when the entry has no type, or one whose size is not a constant. */
bool variable_size(Dwarf_Die variable, uint64_t *size);
