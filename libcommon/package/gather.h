/* Reads and examines all operands, on all cores. */
#pragma once

#include "package/set.h"

/* Adds their files in order, however the work was shared. The set borrows the names. */
void gather_operands(struct package_set *set, const struct string_list *names);
