/*
 * Location lists: where a variable is, for each range of code. libdw gives only decoded operations,
 * which the evaluator of call-frame information cannot share. It also lacks the base address of a
 * split unit that is read apart from its skeleton. Everything here is borrowed from the sections.
 */
#pragma once

#include "debuginfo/entries.h"

/* What the locations of one unit refer to. */
struct unit_locations {
    struct span lists;     /* .debug_loc or .debug_loclists */
    struct span addresses; /* its part of .debug_addr */
    uint64_t offsets;      /* where its table for DW_FORM_loclistx lies in `lists` */
    uint64_t base_address;
    uint8_t version, address_size, offset_size;
    bool is_split, big_endian;
};

/* For a split unit, `addresses` starts at its base, and `lists` at its part. */
struct unit_locations unit_locations_of(const struct entry_unit *unit, struct span lists,
                                        struct span addresses, bool big_endian);

/* Reads an index into .debug_addr from the cursor, which fails when there is no such entry. */
uint64_t unit_locations_read_indexed(const struct unit_locations *unit, struct cursor *cursor);

/* The attribute's one expression. Its data is NULL for a list, or for NULL. */
struct span attribute_expression(Dwarf_Attribute *attribute);

struct location_list {
    const struct unit_locations *unit;
    struct cursor cursor;
    uint64_t base_address;

    /* The entry, after location_list_next() has succeeded. */
    uint64_t start, end;
    bool is_default; /* it holds wherever no other does */
    struct span expression;
};

struct location_list location_list_open(const struct unit_locations *unit,
                                        Dwarf_Attribute attribute);

/* False at the end, and at damage. */
bool location_list_next(struct location_list *list);
