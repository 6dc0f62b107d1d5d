/* Pairs a binary with its debug files, and finds other builds' files in their places. */
#pragma once

#include "package/set.h"

/* Makes the binary the owner of each debug file that has its build ID and no owner yet. */
void pair_by_id(const struct package_set *set, const struct member *binary);

/*
 * Adds the binary's findings that depend on its debug file. It is false when the set has nothing
 * for it, right or wrong. Call pair_by_id() on every binary first.
 */
bool pair_and_check(const struct package_set *set, struct member *binary);
