#include "debuginfo/variables.h"

#include <dwarf.h>

#include "base/limits.h"

static bool step_address(Dwarf_Attribute *location, const Dwarf_Op *step, Dwarf_Addr *address)
{
    Dwarf_Block expression;

    *address = step->number;
    if (step->atom != DW_OP_addrx && step->atom != DW_OP_GNU_addr_index)
        return step->atom == DW_OP_addr;
    if (dwarf_formblock(location, &expression) != 0 || step->offset + 1 >= expression.length)
        return false;

    /* dwarf_getlocation_attr would take the address size from our view, and not from the unit. */
    Dwarf_Attribute operand = {DW_AT_low_pc, DW_FORM_addrx, expression.data + step->offset + 1,
                               location->cu};

    return dwarf_formaddr(&operand, address) == 0;
}

/*
 * Compilers merge variables into one block, split one into pieces, or keep one bit of it. So an
 * address may have a distance added, and is the variable's if it ends a piece or is read from.
 */
static void add_variable(struct study *study, Dwarf_Die *die)
{
    Dwarf_Attribute location;
    Dwarf_Addr address;
    Dwarf_Op *steps;
    size_t count;

    if (!dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) != 0)
        return;

    for (size_t i = 0; i < count;) {
        if (!step_address(&location, &steps[i++], &address) || !address)
            continue;

        if (i < count && steps[i].atom == DW_OP_plus_uconst) {
            address += steps[i++].number;
        } else if (i + 1 < count && steps[i].atom == DW_OP_constu &&
                   steps[i + 1].atom == DW_OP_plus) {
            address += steps[i].number;
            i += 2;
        }

        /* A local may be known to equal a global, and must not take its place. */
        if (i == count || steps[i].atom == DW_OP_piece || steps[i].atom == DW_OP_bit_piece ||
            (steps[i].atom == DW_OP_deref_size && !number_map_get(&study->variables, address)))
            number_map_put(&study->variables, address, dwarf_dieoffset(die));
    }
}

static bool may_hold_variables(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block;
}

static void add_children(struct study *study, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;

    if (depth == LIMIT_NESTING || dwarf_child(parent, &die) != 0)
        return;

    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_variable)
            add_variable(study, &die);
        else if (may_hold_variables(tag))
            add_children(study, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void list_variables(struct study *study)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;

    study->has_variables = true;
    while (dwarf_get_units(study->view->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0) {
        if (root.addr)
            add_children(study, &root, 0);
    }
}

bool variables_find(struct study *study, uint64_t vaddr, struct buffer *source, uint32_t *line)
{
    if (study->source && !study->has_variables)
        list_variables(study);

    uint64_t offset = number_map_get(&study->variables, vaddr - study->shift);
    Dwarf_Attribute file;
    Dwarf_Attribute number;
    Dwarf_Die die;
    struct error ignored;

    if (!offset || !dwarf_offdie(study->view->dwarf, offset, &die) ||
        !die_inherited(&die, DW_AT_decl_file, &file) ||
        !die_inherited(&die, DW_AT_decl_line, &number) ||
        !file_table_add_path(&study->file_table, &study_unit_of_entry(study, &die)->entries, file,
                             source))
        return false;

    *line = (uint32_t)attribute_number(&number);
    return object_files_check_unchanged(&study->files, &ignored);
}
