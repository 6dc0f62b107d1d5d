/* From a variable's entry to its value. */
#include <dwarf.h>

#include "arch/register_copy.h"
#include "inspect/value_location.h"
#include "module/rules.h"

#define DEEPEST_ARRAY 16

static struct value value_of_constant(struct value_reader *reader, struct type *type, Dwarf_Die die,
                                      Dwarf_Attribute *attribute)
{
    struct text string = die_inherited_string(die, DW_AT_const_value);
    struct span bytes = string.data ? (struct span){(const uint8_t *)string.data, string.size + 1}
                                    : attribute_expression(attribute);
    bool is_signed = attribute->form == DW_FORM_sdata || attribute->form == DW_FORM_implicit_const;
    Dwarf_Word number;

    if (bytes.data) {
        struct contents *contents = contents_new(reader, type->size);

        contents_add_bits(reader, contents, 0, bytes, 0, 8 * (uint64_t)bytes.size);
        return (struct value){type, contents};
    }

    if (dwarf_formudata(attribute, &number) != 0)
        return value_missing(type, MALFORMED_DWARF);
    return value_of_number(reader, type, number, is_signed && (int64_t)number < 0);
}

/* A bound is a constant, an expression, or a reference to a variable. */
static bool read_bound(const struct value_frame *frame, Dwarf_Attribute *attribute, uint64_t *bound)
{
    struct operand result;
    Dwarf_Die variable;

    if (attribute_target(attribute, &variable))
        return value_number(frame->reader, value_of_entry(frame, variable), bound);
    if (!attribute_expression(attribute).data)
        return dwarf_formudata(attribute, bound) == 0 ||
               reader_fail(frame->reader, MALFORMED_DWARF);
    if (!evaluate_number(frame, expression_at(frame->object, attribute, 0), &result))
        return false;

    *bound = (uint64_t)sign_extend(result.bits, 8U * result.size);
    return true;
}

/* The type that a variable-length array has in this frame, or NULL. */
static struct type *with_count(const struct value_frame *frame, struct type *array, unsigned depth)
{
    Dwarf_Attribute bound;
    uint64_t first;

    if (!array->has_variable_count || depth == DEEPEST_ARRAY)
        return array;

    struct type *fixed = arena_new(&frame->reader->scratch, 1, sizeof *fixed);
    bool is_count = dwarf_attr(&array->subrange, DW_AT_count, &bound);

    *fixed = *array;
    fixed->has_variable_count = false;
    fixed->target = with_count(frame, array->target, depth + 1);
    if (!fixed->target || (!is_count && !dwarf_attr(&array->subrange, DW_AT_upper_bound, &bound)) ||
        !read_bound(frame, &bound, &fixed->count) ||
        (!is_count && !subrange_first_index(&array->subrange, &first)))
        return NULL;

    fixed->count += is_count ? 0 : 1 - first;
    fixed->size = fixed->count * fixed->target->size;
    return fixed;
}

/* In a prologue, that register may still be the caller's. */
static bool is_based_on_frame_pointer(const struct value_frame *frame)
{
    struct span base = frame->scopes->frame_base.code;

    return base.size == 1 && base.data[0] != DW_OP_call_frame_cfa &&
           base.data[0] != DW_OP_reg0 + frame->reader->arch->unwind->sp;
}

/* Unoptimised code gives each variable one slot for the whole function, even before it is filled.
 */
static bool is_not_yet_stored(const struct value_frame *frame, const struct variable *variable,
                              struct value value)
{
    const struct unwind_abi *abi = frame->reader->arch->unwind;
    uint8_t opcode = variable->location.code.data[0];
    uint64_t cfa;

    if (value.reason || value.contents || variable->location.is_from_list ||
        frame->code.is_return_address ||
        (opcode != DW_OP_fbreg && opcode != DW_OP_breg0 + abi->sp &&
         opcode != DW_OP_breg0 + abi->fp))
        return false;

    /* What lies above the frame is the caller's to store. ppc64 has the callee's slots there too.
     */
    if (frame->reader->arch->machine != EM_PPC64 && frame_cfa(frame, &cfa) &&
        value.address >= cfa && (!frame->scopes || !is_based_on_frame_pointer(frame)))
        return false;
    return frame_is_in_prologue(frame);
}

/* The register that an expression starts with, and what follows it. */
static bool take_register(struct span *code, uint64_t *column)
{
    struct cursor cursor = cursor_over(*code, false);
    uint8_t opcode = cursor_u8(&cursor);

    *column = opcode == DW_OP_regx ? cursor_uleb128(&cursor) : (uint8_t)(opcode - DW_OP_reg0) % 32U;
    *code = span_from(*code, cursor.position);
    return opcode >= DW_OP_reg0 && opcode <= DW_OP_regx;
}

/*
 * clang names a scratch register up to the end of the call that destroys it, and only then the
 * copy that outlasts the call. But what follows a call may also be the variable's next value. So
 * it is used only if it is the argument as it was passed, or if the code does make that copy.
 */
static struct expression location_during_call(const struct value_frame *frame,
                                              const struct variable *variable)
{
    struct expression during = variable->location;
    struct span rest = during.code;
    Dwarf_Die die = variable->die;
    Dwarf_Attribute attribute;
    uint64_t scratch;
    uint64_t copy;

    if (!frame->scopes || !frame->code.is_return_address || during.unit->is_by_gcc ||
        during.end != frame->scopes->vaddr + 1 || !take_register(&rest, &scratch) ||
        frame_preserves(frame, scratch))
        return during;

    struct expression after =
        expression_at(frame->object, dwarf_attr(&die, DW_AT_location, &attribute), during.end);
    struct span rest_after = after.code;
    struct span code =
        module_code_from(frame->code.module, during.start + frame->object->study->shift);

    if (after.code.size &&
        (after.code.data[0] == DW_OP_entry_value || after.code.data[0] == DW_OP_GNU_entry_value))
        return after;

    bool is_copied = take_register(&rest_after, &copy) && rest.size == rest_after.size &&
                     span_starts_with(rest, rest_after.data, rest.size) &&
                     code_copies_register(frame->reader->arch->machine, frame->reader->big_endian,
                                          span_part(code, 0, during.end - during.start),
                                          (uint32_t)scratch, (uint32_t)copy);

    return is_copied ? after : during;
}

struct value value_of_variable(const struct value_frame *frame, const struct variable *variable)
{
    struct value_reader *reader = frame->reader;
    struct type *type = variable->type;
    Dwarf_Die die = variable->die;
    Dwarf_Attribute constant;

    if (!variable->location.code.size)
        return !variable->location.unit && die_inherited(&die, DW_AT_const_value, &constant)
                   ? value_of_constant(reader, type, die, &constant)
                   : value_missing(type, OPTIMIZED_OUT);

    if (type->has_variable_count) {
        reader->nesting++;
        type = reader->nesting < DEEPEST_ARRAY ? with_count(frame, type, 0) : NULL;
        reader->nesting--;
    }
    if (!type)
        return value_missing(variable->type, "its length is not known");

    struct value value = value_by_location(frame, location_during_call(frame, variable), type);

    if (is_not_yet_stored(frame, variable, value))
        return value_missing(type, "the function has not stored it yet");
    return value;
}

/* Under DW_AT_abstract_origin, the entry with the location is another. */
static const struct variable *find_copy(const struct value_frame *frame, const Dwarf_Die *wanted)
{
    for (size_t i = frame->scopes ? frame->scopes->function_count : 0; i-- > 0;) {
        struct function_scope *function = &frame->scopes->functions[i];

        scope_list_variables(frame->reader, frame->scopes, function);
        for (size_t j = 0; j < function->variable_count; j++) {
            Dwarf_Die die = function->variables[j].die;
            Dwarf_Attribute origin;

            if (attribute_target(dwarf_attr(&die, DW_AT_abstract_origin, &origin), &die) &&
                die.addr == wanted->addr)
                return &function->variables[j];
        }
    }
    return NULL;
}

struct value value_of_entry(const struct value_frame *frame, Dwarf_Die die)
{
    const struct variable *copy =
        dwarf_hasattr(&die, DW_AT_location) ? NULL : find_copy(frame, &die);

    if (copy)
        return value_of_variable(frame, copy);

    struct open_unit *unit = study_unit_of_entry(frame->object->study, &die);
    struct variable variable =
        variable_at(frame->reader, frame->object, language_of(unit->language), &die,
                    frame->scopes ? frame->scopes->vaddr : 0);
    struct type untyped = {TYPE_UNKNOWN, .size = variable.location.code.size};

    /* gcc keeps a string constant that nothing refers to in a DW_TAG_dwarf_procedure. */
    if (variable.type->kind == TYPE_VOID)
        variable.type =
            memcpy(arena_new(&frame->reader->scratch, 1, sizeof untyped), &untyped, sizeof untyped);
    return value_of_variable(frame, &variable);
}
