/*
 * Gathers a unit's tail calls while its entries are walked, so that the index can hold them. They
 * are few. Other calls are not kept: their targets can be read from the code.
 */
#pragma once

#include "debuginfo/scopes.h"

/* `function` is the scope of the function that makes the call. */
void tail_sites_add_function(struct scope_walker *walker, uint32_t function, struct entry *entry,
                             uint64_t start);
void tail_sites_add_call(struct scope_walker *walker, uint32_t function, Dwarf_Die *die);

/* After the walk: gives each call its target, and puts the calls in order. */
void tail_sites_finish(struct scope_walker *walker);
