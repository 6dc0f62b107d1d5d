/*
 * The namespaces and classes around a C++ function, for those to which gcc gives no linkage name.
 * An entry does not lead to its parent, so a finder remembers the children of the entries that it
 * has come down through. It must not outlive their Dwarf. All zero is a new one.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/map.h"
#include "debuginfo/entries.h"

struct parent_finder {
    const struct entry_unit *unit; /* optional: its entries are skimmed, which is faster */
    struct number_map families; /* from an entry to its first child's position << 32 | count + 1 */
    struct {
        uint64_t *items; /* the address of each entry */
        size_t count, capacity;
    } children;
};

void parent_finder_deinit(struct parent_finder *finder);

/* Appends what comes before the function's own name, such as "ns::box<int>::". */
void add_qualifiers(struct parent_finder *finder, Dwarf_Die *function, struct buffer *out);
