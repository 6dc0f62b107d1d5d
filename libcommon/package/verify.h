/* The way in: reads files, trees and packages as one set, and runs every check on it. */
#pragma once

#include "package/set.h"

/* Fills an empty set, which borrows the names. Each finding is with the member that it is about. */
void verify_operands(struct package_set *set, const struct string_list *names);
