#include "debuginfo/variables.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/map.h"
#include "debuginfo/entries.h"
#include "debuginfo/line_program.h"
#include "debuginfo/object_files.h"
#include "debuginfo/view.h"

struct variables {
    struct object_files files;
    struct debug_sections sections, alt_sections;
    struct dwarf_view view;
    struct number_map entries; /* from a vaddr to its entry's offset */
    struct buffer source;
};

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
static void add_variable(struct variables *variables, Dwarf_Die *die)
{
    uint64_t shift = variables->files.debug ? variables->files.debug_shift : 0;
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
            (steps[i].atom == DW_OP_deref_size &&
             !number_map_get(&variables->entries, address + shift)))
            number_map_put(&variables->entries, address + shift, dwarf_dieoffset(die));
    }
}

static bool may_hold_variables(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block;
}

static void add_children(struct variables *variables, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;

    if (depth == LIMIT_NESTING || dwarf_child(parent, &die) != 0)
        return;

    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_variable)
            add_variable(variables, &die);
        else if (may_hold_variables(tag))
            add_children(variables, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static bool open_view(struct variables *variables)
{
    const struct elf_file *elf = object_files_dwarf(&variables->files);
    const struct elf_file *alt = variables->files.alt;
    struct error ignored;

    return elf && debug_sections_load(&variables->sections, elf, DEBUG_CODE_SECTIONS, &ignored) &&
           (!alt ||
            debug_sections_load(&variables->alt_sections, alt, DEBUG_CODE_SECTIONS, &ignored)) &&
           dwarf_view_open(&variables->view, &variables->sections,
                           alt ? &variables->alt_sections : NULL, &ignored);
}

struct variables *variables_open(struct context *context, const char *path)
{
    CLEANUP(search_deinit) struct search search = {context};
    struct variables *variables = must_calloc(1, sizeof *variables);
    struct error ignored;

    variables->files.binary = elf_file_open(path, &ignored);
    if (!variables->files.binary)
        return variables;

    place_list_add_file(&variables->files.places, context, NULL, path);
    object_files_find(&variables->files, &search, false);
    if (!open_view(variables))
        return variables;

    Dwarf_CU *unit = NULL;
    Dwarf_Die root;

    while (dwarf_get_units(variables->view.dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0) {
        if (root.addr)
            add_children(variables, &root, 0);
    }
    return variables;
}

void variables_close(struct variables *variables)
{
    if (!variables)
        return;

    dwarf_view_close(&variables->view);
    debug_sections_deinit(&variables->sections);
    debug_sections_deinit(&variables->alt_sections);
    object_files_deinit(&variables->files);
    number_map_deinit(&variables->entries);
    buffer_deinit(&variables->source);
    free(variables);
}

/* The attribute may be of a declaration in another unit, even in the dwz file. */
static bool add_file_path(struct variables *variables, Dwarf_Attribute *file)
{
    CLEANUP(line_program_deinit) struct line_program program = {0};
    bool in_alt = dwarf_cu_getdwarf(file->cu) != variables->view.dwarf;
    const struct debug_sections *alt = variables->files.alt ? &variables->alt_sections : NULL;
    Dwarf_Attribute table;
    Dwarf_Die root;
    struct error ignored;

    return dwarf_cu_die(file->cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) &&
           dwarf_attr(&root, DW_AT_stmt_list, &table) &&
           line_program_read(&program, in_alt ? &variables->alt_sections : &variables->sections,
                             alt, attribute_number(&table), &ignored) &&
           line_program_add_path(&program, attribute_number(file),
                                 die_string(&root, DW_AT_comp_dir, 0), &variables->source);
}

bool variables_find(struct variables *variables, uint64_t vaddr, struct text *source,
                    uint32_t *line)
{
    uint64_t offset = number_map_get(&variables->entries, vaddr);
    Dwarf_Attribute file;
    Dwarf_Attribute number;
    Dwarf_Die die;
    struct error ignored;

    variables->source.size = 0;
    if (!offset || !dwarf_offdie(variables->view.dwarf, offset, &die) ||
        !die_inherited(&die, DW_AT_decl_file, &file) ||
        !die_inherited(&die, DW_AT_decl_line, &number) || !add_file_path(variables, &file))
        return false;

    *source = buffer_text(&variables->source);
    *line = (uint32_t)attribute_number(&number);
    return object_files_check_unchanged(&variables->files, &ignored);
}
