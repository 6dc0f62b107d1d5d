/*
 * The quick way over one unit's entries. libdw takes a lock and searches a hash table for each
 * entry, and sizes its attributes one by one, which is half the work of building an index. A
 * skimmer works out once, for each abbreviation, how to step over its entries.
 *
 * It only ever stands in for libdw: on anything unusual or malformed it declines, with NULL, and
 * the caller asks libdw. A NULL skimmer declines everything.
 */
#pragma once

#include <elfutils/libdw.h>

#include "debuginfo/sections.h"

/* All zero is a new one. It borrows the sections. */
struct skimmer {
    Dwarf_CU *cu;
    struct span bytes; /* of the unit, with its header */
    bool big_endian;

    struct {
        struct skim_plan *items; /* by code, less one */
        size_t count, capacity;
    } plans;
    struct {
        struct skim_step *items;
        size_t count, capacity;
    } steps;
};

void skimmer_deinit(struct skimmer *skimmer);

/* Turns it to the unit whose first entry is `root`. Only attributes that it `wants` are visited. */
void skimmer_start(struct skimmer *skimmer, Dwarf_Die *root, const struct debug_sections *sections,
                   bool (*wants)(unsigned code));

/* As dwarf_tag and dwarf_child, which these call where the skimmer declines. */
int skimmer_tag(const struct skimmer *skimmer, Dwarf_Die *die);
int skimmer_child(const struct skimmer *skimmer, Dwarf_Die *die, Dwarf_Die *child);

/* For a call site. It is true too where the skimmer declines. */
bool skimmer_may_be_tail_call(const struct skimmer *skimmer, const Dwarf_Die *die);

/* As dwarf_getattrs, for a function or an inlined call. Returns the byte after the attributes. */
const uint8_t *skimmer_visit(const struct skimmer *skimmer, const Dwarf_Die *die,
                             int (*visit)(Dwarf_Attribute *attribute, void *context),
                             void *context);

/* The byte after the entry and all its children. */
const uint8_t *skimmer_skip(const struct skimmer *skimmer, const Dwarf_Die *die);
