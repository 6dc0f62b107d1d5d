#include "debuginfo/file_table.h"

#include <dwarf.h>

void file_table_deinit(struct file_table *table)
{
    line_program_deinit(&table->program);
}

bool file_table_read(struct file_table *table, Dwarf_CU *cu)
{
    if (cu == table->cu)
        return true;

    const Dwarf *dwarf = dwarf_cu_getdwarf(cu);
    const struct dwarf_view *view = table->view->dwarf == dwarf ? table->view : table->view->alt;
    Dwarf_Attribute offset;
    Dwarf_Die root;
    struct error ignored;

    table->cu = NULL;
    table->program.options.files_only = true;
    if (!view || view->dwarf != dwarf ||
        !dwarf_cu_die(cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
        !dwarf_attr(&root, DW_AT_stmt_list, &offset) ||
        !line_program_read(&table->program, view->sections, attribute_offset(offset), &ignored))
        return false;

    table->cu = cu;
    table->directory = die_string(&root, DW_AT_comp_dir, 0);
    return true;
}

bool file_table_add_path(struct file_table *table, const struct entry_unit *unit,
                         Dwarf_Attribute file, struct buffer *path)
{
    bool is_in_split_unit = unit->is_split && file.cu == unit->root.cu;

    return file_table_read(table, is_in_split_unit ? unit->skeleton : file.cu) &&
           line_program_add_path(&table->program, attribute_number(&file), table->directory, path);
}
