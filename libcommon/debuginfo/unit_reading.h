/*
 * One DWARF unit just after it was read, while its entries and its line table are still at hand:
 * for what the usual index leaves out. All but `split` is borrowed from the source, and lasts until
 * the same worker reads again. All zero is a closed one.
 */
#pragma once

#include "debuginfo/line_program.h"
#include "debuginfo/scopes.h"
#include "debuginfo/split.h"

struct unit_reading {
    const struct debug_sections *sections, *alt; /* `alt` may be NULL */
    const struct dwarf_view *view;
    struct line_program *program;
    const struct scope_walker *walker; /* its `entries` are those of `whole` or of `split` */
    struct text directory;
    struct unit_claim claim;

    struct entry_unit whole; /* or the skeleton */
    struct split_unit split;
    struct line_program other_program; /* of a unit that an entry refers into */
};

void unit_reading_close(struct unit_reading *reading);

/* As die_inherited() finds them. Unknown, or 0, when it is absent. */
struct text die_inherited_string(Dwarf_Die die, unsigned code);
uint64_t die_inherited_number(Dwarf_Die die, unsigned code);

/* An offset or an index into another section, which libdw would insist on having. */
uint64_t attribute_offset(Dwarf_Attribute attribute);

/* Appends the path that a DW_AT_decl_file stands for. It may be of another unit, or file. */
bool unit_reading_add_path(struct unit_reading *reading, Dwarf_Attribute file, struct buffer *path);
