#include "debuginfo/unit_reading.h"

#include <dwarf.h>

void unit_reading_close(struct unit_reading *reading)
{
    split_unit_close(&reading->split);
    line_program_deinit(&reading->other_program);
    *reading = (struct unit_reading){0};
}

/* Moves to the entry that has it, since die_string() must see all of that one. */
static bool die_seek_attribute(Dwarf_Die *die, unsigned code)
{
    struct entry entry;

    for (unsigned followed = 0; followed < LONGEST_ORIGIN_CHAIN; followed++) {
        if (dwarf_hasattr(die, code))
            return true;
        if (!entry_read(die, &entry) || !entry.origin.code || !attribute_target(&entry.origin, die))
            break;
    }
    return false;
}

struct text die_inherited_string(Dwarf_Die die, unsigned code)
{
    return die_seek_attribute(&die, code) ? die_string(&die, code, 0) : (struct text){0};
}

uint64_t die_inherited_number(Dwarf_Die die, unsigned code)
{
    Dwarf_Attribute attribute;

    return attribute_number(die_inherited(&die, code, &attribute));
}

uint64_t attribute_offset(Dwarf_Attribute attribute)
{
    uint8_t offset_size = 4;

    dwarf_cu_info(attribute.cu, NULL, NULL, NULL, NULL, NULL, NULL, &offset_size);

    attribute.code = DW_AT_const_value;
    if (attribute.form == DW_FORM_sec_offset)
        attribute.form = offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;
    else if (attribute.form == DW_FORM_loclistx)
        attribute.form = DW_FORM_udata;
    return attribute_number(&attribute);
}

bool unit_reading_add_path(struct unit_reading *reading, Dwarf_Attribute file, struct buffer *path)
{
    if (file.cu == reading->walker->entries->root.cu)
        return line_program_add_path(reading->program, attribute_number(&file), reading->directory,
                                     path);

    const Dwarf *dwarf = dwarf_cu_getdwarf(file.cu);
    bool in_alt = reading->view->alt && dwarf == reading->view->alt->dwarf;
    struct line_program *other = &reading->other_program;
    Dwarf_Attribute table;
    Dwarf_Die root;
    struct error ignored;

    other->options = reading->program->options;
    other->options.files_only = true;

    return (in_alt || dwarf == reading->view->dwarf) &&
           dwarf_cu_die(file.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) &&
           dwarf_attr(&root, DW_AT_stmt_list, &table) &&
           line_program_read(other, in_alt ? reading->alt : reading->sections, reading->alt,
                             attribute_offset(table), &ignored) &&
           line_program_add_path(other, attribute_number(&file),
                                 die_string(&root, DW_AT_comp_dir, 0), path);
}
