/*
 * The source files that DW_AT_decl_file numbers. They are listed in the line table of the
 * attribute's own unit, which after LTO or dwz is seldom the unit that is being read.
 */
#pragma once

#include "debuginfo/entries.h"
#include "debuginfo/line_program.h"

/* Set `view`, which is borrowed, and any options of `program`. Zero the rest. */
struct file_table {
    const struct dwarf_view *view;
    struct line_program program;
    struct text directory;
    Dwarf_CU *cu; /* whose table that is, or NULL */
};

void file_table_deinit(struct file_table *table);

/* Reads the table of a unit of the view, unless it was the last to be read. */
bool file_table_read(struct file_table *table, Dwarf_CU *cu);

/* Appends the path. `unit` is the one through which the attribute was reached. */
bool file_table_add_path(struct file_table *table, const struct entry_unit *unit,
                         Dwarf_Attribute file, struct buffer *path);
