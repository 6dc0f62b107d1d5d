/*
 * Reads what we need of one debugging entry through libdw: its attributes in a single pass, its
 * ranges, and the name of the function that it stands for.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/steps.h"
#include "debuginfo/skimmer.h"
#include "debuginfo/view.h"

/* The unit that entries are being read from. */
struct entry_unit {
    Dwarf_Die root;
    const struct debug_sections *sections;
    const uint8_t *end; /* of its bytes */
    unsigned version, offset_size;
    uint64_t base_address;
    bool keeps_empty_ranges;
    const struct skimmer *skimmer; /* or NULL */

    /* A split unit is read apart from its skeleton, so libdw knows neither its base nor its lists.
     */
    bool is_split;
    Dwarf_CU *skeleton; /* which has its line table */
};

/* An attribute that the entry lacks has the code 0. */
struct entry {
    Dwarf_Attribute low_pc, high_pc, ranges;
    Dwarf_Attribute name, linkage_name;
    Dwarf_Attribute origin; /* DW_AT_abstract_origin or DW_AT_specification */
    Dwarf_Attribute call_file, call_line, call_column;
    bool is_declaration;
    bool lists_tail_calls; /* each of them has a call site entry */
};

/* Fills in a unit whose header is at `offset`. Returns the next unit's offset, or 0 on failure. */
uint64_t entry_unit_init(struct entry_unit *unit, const struct dwarf_view *view, uint64_t offset);

/* The unit of any entry. It has no `sections` and no `end`, so it cannot be walked. */
struct entry_unit entry_unit_of(const Dwarf_Die *die);

bool entry_read(Dwarf_Die *die, struct entry *entry);

/* For a unit that is to be walked. It borrows the skimmer. */
void entry_unit_skim(struct entry_unit *unit, struct skimmer *skimmer);

/* As entry_read, but through the unit's skimmer where that can tell. */
bool entry_read_in(const struct entry_unit *unit, Dwarf_Die *die, struct entry *entry);

/* The next sibling, the null entry that ends them, or the unit's end. NULL when it is malformed. */
const uint8_t *entry_skip(const struct entry_unit *unit, Dwarf_Die *die);

/* 0 when it is absent or unreadable. */
uint64_t attribute_number(Dwarf_Attribute *attribute);

/* An offset or an index into another section, which libdw would insist on having. */
uint64_t attribute_offset(Dwarf_Attribute attribute);

/* Use these for dwarf_formref_die and dwarf_attr_integrate, which go astray after dwz -5. */
bool attribute_target(Dwarf_Attribute *attribute, Dwarf_Die *target);
Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned code, Dwarf_Attribute *attribute);

/* As die_inherited() finds them. Unknown, or 0, when it is absent. */
struct text die_inherited_string(Dwarf_Die die, unsigned code);
uint64_t die_inherited_number(Dwarf_Die die, unsigned code);

/* Moves to the entry of its DW_AT_type, which may lie in a type unit. False when it has none. */
bool die_follow_type(Dwarf_Die *die);

/* One attribute of the entry itself, by either of two codes. Unknown, or 0, when it is absent. */
struct text die_string(Dwarf_Die *die, unsigned code, unsigned other_code);
uint64_t die_number(Dwarf_Die *die, unsigned code, unsigned other_code);

/* False when the entry lacks the attribute, or it is no constant. */
bool die_constant(Dwarf_Die *die, unsigned code, uint64_t *number);

bool language_is_c(uint64_t language);
bool language_is_cplusplus(uint64_t language);

/* Appends the ranges, with a priority and a value of 0. */
bool entry_add_ranges(const struct entry_unit *unit, Dwarf_Die *die, struct entry *entry,
                      struct range_list *ranges);

/* Follows origins to the linkage name, or failing that the plain name: unknown, or of any length.
 */
struct text entry_function_name(const struct entry_unit *unit, const struct entry *entry,
                                bool *is_linkage_name);
