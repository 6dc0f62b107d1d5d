/*
 * Walks every DIE of a file, and checks that each of its values points inside the section that it
 * is meant for. A debugger gives up on a unit, or on the whole file, where one does not.
 */
#pragma once

#include "debuginfo/sections.h"

enum entry_home {
    ENTRIES_LINKED, /* a binary, its debug file, or a dwz file */
    ENTRIES_OBJECT, /* its type units lie in section groups, which are not loaded */
    ENTRIES_SPLIT,  /* its addresses and ranges lie with the skeleton */
};

/* How much of other files' sections is referred to, or is there. */
struct shared_extent {
    uint64_t entries, strings; /* bytes of a dwz file */
    uint64_t addresses;        /* bytes of a skeleton's part of .debug_addr */
};

/* Sets *needed to what the entries need of other files. The error gives only a cause. */
bool entries_check(const struct debug_sections *sections, enum entry_home home,
                   struct shared_extent *needed, struct error *error);
