/* The size of a variable's type, and the bounds of an array. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* These are false for a bound that is absent, or is not a constant. Fortran counts from 1. */
bool subrange_first_index(Dwarf_Die *subrange, uint64_t *first);
bool subrange_count(Dwarf_Die *subrange, uint64_t *count);
bool array_multiply_by_counts(Dwarf_Die *array, uint64_t *elements);

/* False when the entry has no type, or one whose size is not a constant. */
bool variable_size(Dwarf_Die variable, uint64_t *size);
