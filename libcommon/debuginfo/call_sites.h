/* DW_TAG_call_site, and its GNU form of before DWARF 5. Vaddrs here are the DWARF's own. */
#pragma once

#include "debuginfo/entries.h"

struct call_site {
    uint64_t vaddr; /* of some byte of the instruction: the last, where it has a return address */
    bool is_tail_call;
    Dwarf_Attribute origin; /* the function that is called; the code is 0 for an indirect call */
    Dwarf_Attribute target; /* for an indirect call, perhaps an expression for the address */
};

bool tag_is_call_site(int tag);

/* False when it is malformed. */
bool call_site_read(Dwarf_Die *die, struct call_site *site);

/* Where the function of this entry starts, or 0 when the entry has no code. */
uint64_t function_entry_vaddr(const struct entry_unit *unit, Dwarf_Die *die, struct entry *entry);
