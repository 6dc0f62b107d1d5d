#include "debuginfo/locals.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/limits.h"
#include "debuginfo/type_size.h"

#define TAG_OFFSET 0x3e03 /* DW_AT_LLVM_tag_offset */

struct finder {
    struct study *study;
    const struct open_unit *unit;
    int base_register; /* the one that is the frame base */
    struct local_list *locals;
    struct buffer path;
};

void local_list_deinit(struct local_list *locals)
{
    free(locals->items);
    arena_deinit(&locals->texts);
    *locals = (struct local_list){0};
}

/* Where a variable is */

static struct span expression_of(Dwarf_Die *die, unsigned code)
{
    Dwarf_Attribute attribute;

    return attribute_expression(dwarf_attr(die, code, &attribute));
}

static bool offset_in_expression(const struct finder *finder, struct span expression,
                                 int64_t *offset)
{
    struct cursor cursor = cursor_over(expression, false);
    int operation = cursor_u8(&cursor);

    if (operation != DW_OP_fbreg &&
        (finder->base_register == NO_REGISTER || operation != DW_OP_breg0 + finder->base_register))
        return false;

    *offset = cursor_sleb128(&cursor);

    /* The slot of a Fortran array holds its address. After anything else, it is not a slot. */
    return !cursor.failed && (cursor_left(&cursor) == 0 ||
                              (cursor_left(&cursor) == 1 && cursor_u8(&cursor) == DW_OP_deref));
}

/* A variable that moves keeps one slot, so any entry of its list will do. */
static bool find_frame_offset(const struct finder *finder, Dwarf_Die *die, int64_t *offset)
{
    struct span expression = expression_of(die, DW_AT_location);
    Dwarf_Attribute location;

    if (expression.data)
        return offset_in_expression(finder, expression, offset);
    if (!dwarf_attr(die, DW_AT_location, &location))
        return false;

    for (struct location_list list = location_list_open(&finder->unit->locations, location);
         location_list_next(&list);) {
        if (offset_in_expression(finder, list.expression, offset))
            return true;
    }
    return false;
}

/* The walk */

static struct text declaring_file(struct finder *finder, Dwarf_Die die)
{
    Dwarf_Attribute file;

    finder->path.size = 0;
    if (die_inherited(&die, DW_AT_decl_file, &file))
        file_table_add_path(&finder->study->file_table, &finder->unit->entries, file,
                            &finder->path);

    return arena_copy(&finder->locals->texts,
                      text_head(buffer_text(&finder->path), LIMIT_NAME_LENGTH));
}

static struct text name_of(const struct finder *finder, Dwarf_Die die)
{
    return arena_copy(&finder->locals->texts, die_inherited_string(die, DW_AT_name));
}

static void add_local(struct finder *finder, Dwarf_Die *die, struct text function)
{
    struct local local = {
        .function = function,
        .name = name_of(finder, *die),
        .source = declaring_file(finder, *die),
        .line = (uint32_t)die_inherited_number(*die, DW_AT_decl_line),
        .has_tag_offset = dwarf_hasattr(die, TAG_OFFSET),
        .tag_offset = die_number(die, TAG_OFFSET, 0),
    };

    local.has_frame_offset = find_frame_offset(finder, die, &local.frame_offset);
    local.has_size = variable_size(*die, &local.size);
    *ARRAY_PUSH(finder->locals) = local;
}

static int frame_base_register(Dwarf_Die *function)
{
    struct span base = expression_of(function, DW_AT_frame_base);

    return base.size && base.data[0] >= DW_OP_reg0 && base.data[0] <= DW_OP_reg31
               ? base.data[0] - DW_OP_reg0
               : NO_REGISTER;
}

static void add_function(struct finder *finder, Dwarf_Die *function, unsigned depth);

static void add_children(struct finder *finder, Dwarf_Die *parent, struct text function,
                         unsigned depth)
{
    struct entry whole;
    Dwarf_Die die;

    if (depth == LIMIT_NESTING || dwarf_child(parent, &die) != 0)
        return;

    /* Reading all of an entry proves that its values lie inside the unit. */
    while (entry_read(&die, &whole)) {
        int tag = dwarf_tag(&die);

        /* A nested function has a frame of its own, and a type has none. */
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_local(finder, &die, function);
        else if (tag == DW_TAG_inlined_subroutine)
            add_function(finder, &die, depth + 1);
        else if (tag != DW_TAG_subprogram && tag != DW_TAG_subroutine_type)
            add_children(finder, &die, function, depth + 1);

        if (dwarf_siblingof(&die, &die) != 0)
            break;
    }
}

/* An inlined call has no frame base of its own, so as in LLVM only DW_OP_fbreg counts there. */
static void add_function(struct finder *finder, Dwarf_Die *function, unsigned depth)
{
    int outer_register = finder->base_register;

    finder->base_register = frame_base_register(function);
    add_children(finder, function, name_of(finder, *function), depth);
    finder->base_register = outer_register;
}

void locals_find(struct study *study, uint64_t vaddr, struct local_list *locals)
{
    const struct open_unit *unit = study_unit_at(study, vaddr);
    uint32_t scope = unit ? steps_value_at(&unit->innermost, vaddr - study->shift) : 0;
    struct finder finder = {study, unit, NO_REGISTER, locals};
    struct error ignored;

    if (scope && object_files_check_unchanged(&study->files, &ignored))
        add_function(&finder, &unit->scopes[scope - 1].die, 0);
    buffer_deinit(&finder.path);
}
