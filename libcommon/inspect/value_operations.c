/* The operations of DWARF expressions that refer to debug entries. */
#include <dwarf.h>

#include "inspect/value_run.h"

uint8_t standard_opcode(uint8_t opcode)
{
    /* clang-format off */
    switch (opcode) {
    case DW_OP_GNU_push_tls_address: return DW_OP_form_tls_address;
    case DW_OP_GNU_implicit_pointer: return DW_OP_implicit_pointer;
    case DW_OP_GNU_entry_value: return DW_OP_entry_value;
    case DW_OP_GNU_const_type: return DW_OP_const_type;
    case DW_OP_GNU_regval_type: return DW_OP_regval_type;
    case DW_OP_GNU_deref_type: return DW_OP_deref_type;
    case DW_OP_GNU_convert: return DW_OP_convert;
    case DW_OP_GNU_reinterpret: return DW_OP_reinterpret;
    case DW_OP_GNU_addr_index: return DW_OP_addrx;
    case DW_OP_GNU_const_index: return DW_OP_constx;
    default: return opcode;
    }
    /* clang-format on */
}

static bool entry_in_unit(const struct location_run *run, uint64_t offset, Dwarf_Die *die)
{
    Dwarf_Die root = run->unit->entries.root;

    return dwarf_offdie(dwarf_cu_getdwarf(root.cu),
                        dwarf_dieoffset(&root) - dwarf_cuoffset(&root) + offset, die);
}

bool read_entry_reference(struct evaluator *evaluator, Dwarf_Die *die)
{
    struct location_run *run = evaluator->state;
    const struct unit_locations *format = &run->unit->locations;
    uint64_t offset = cursor_uint(&evaluator->code, format->version == 2 ? format->address_size
                                                                         : format->offset_size);

    return note(run, dwarf_offdie(dwarf_cu_getdwarf(run->unit->entries.root.cu), offset, die) ||
                         reader_fail(run->reader, MALFORMED_DWARF));
}

/* Reads a reference to a base type, as an operand of that type. */
static struct operand read_operand_type(struct evaluator *evaluator)
{
    struct location_run *run = evaluator->state;
    struct operand generic = {0, OPERAND_GENERIC, evaluator->address_size};
    uint64_t offset = cursor_uleb128(&evaluator->code);
    Dwarf_Die die;

    if (offset == 0 ||
        !note(run, entry_in_unit(run, offset, &die) || reader_fail(run->reader, MALFORMED_DWARF)))
        return generic;

    uint64_t encoding = die_number(&die, DW_AT_encoding, 0);
    uint64_t size = die_number(&die, DW_AT_byte_size, 0);
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;

    if (encoding == DW_ATE_float ? size == 4 || size == 8 : size >= 1 && size <= 8)
        return (struct operand){0,
                                encoding == DW_ATE_float ? OPERAND_FLOAT
                                : is_signed              ? OPERAND_SIGNED
                                                         : OPERAND_UNSIGNED,
                                (uint8_t)size};

    note(run, reader_fail(run->reader, "it is computed with a type that is not supported"));
    return generic;
}

static struct operand typed_register(struct evaluator *evaluator)
{
    struct location_run *run = evaluator->state;
    uint64_t column = cursor_uleb128(&evaluator->code);
    struct operand operand = read_operand_type(evaluator);
    uint8_t bytes[LARGEST_REGISTER];
    size_t size = operand.size;

    if (note(run, frame_register_bytes(run->frame, column, run->spares_scratch, bytes, &size)) &&
        note(run, size == operand.size || reader_fail(run->reader, OPTIMIZED_OUT)))
        operand.bits = reader_decode(run->reader, bytes, size);
    return operand;
}

struct operand run_typed(struct evaluator *evaluator, uint8_t opcode)
{
    struct location_run *run = evaluator->state;
    struct cursor *code = &evaluator->code;

    if (opcode == DW_OP_regval_type)
        return typed_register(evaluator);
    if (opcode == DW_OP_deref_type)
        cursor_u8(code); /* the size, which its type has too */

    struct operand operand = read_operand_type(evaluator);

    if (opcode == DW_OP_convert)
        return operand_convert(evaluator_pop(evaluator), operand);

    if (opcode == DW_OP_reinterpret) {
        operand.bits = evaluator_pop(evaluator).bits;
    } else if (opcode == DW_OP_deref_type) {
        run_read_memory(run, evaluator_pop(evaluator).bits, operand.size, &operand.bits);
    } else {
        struct span bytes = cursor_span(code, cursor_u8(code));

        operand.bits = reader_decode(run->reader, bytes.data, bytes.size);
    }
    return operand;
}

/* Compilers ask for a register, or for what it pointed to. */
static bool read_passed_argument(struct evaluator *evaluator, struct passed_argument *argument,
                                 struct operand *type)
{
    struct cursor *code = &evaluator->code;
    uint8_t opcode = standard_opcode(cursor_u8(code));

    if (opcode == DW_OP_regval_type) {
        argument->column = cursor_uleb128(code);
        *type = read_operand_type(evaluator);
        return true;
    }

    if (opcode == DW_OP_regx || (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31)) {
        argument->column =
            opcode == DW_OP_regx ? cursor_uleb128(code) : (uint64_t)opcode - DW_OP_reg0;
        return true;
    }

    argument->column = (uint64_t)opcode - DW_OP_breg0;
    argument->is_dereferenced = true;
    if (opcode < DW_OP_breg0 || opcode > DW_OP_breg31 || cursor_sleb128(code) != 0)
        return false;

    opcode = cursor_u8(code);
    return opcode == DW_OP_deref || (opcode == DW_OP_deref_size && cursor_u8(code));
}

void push_entry_value(struct evaluator *evaluator, uint8_t opcode)
{
    struct location_run *run = evaluator->state;
    struct operand result = {0, OPERAND_GENERIC, evaluator->address_size};
    struct operand type = {0};
    struct passed_argument argument = {0};
    struct cursor *code = &evaluator->code;
    Dwarf_Die parameter = {0};
    bool is_known;

    if (opcode == DW_OP_GNU_parameter_ref) {
        is_known = entry_in_unit(run, cursor_u32(code), &parameter);
        argument.parameter = parameter.addr;
    } else {
        uint64_t size = cursor_uleb128(code);
        uint64_t end = add_or_saturate(code->position, size);

        is_known = read_passed_argument(evaluator, &argument, &type) && code->position == end;
        cursor_seek(code, end);
    }

    if (!run->failure)
        note(run, is_known ? entry_value(run->frame, argument, &result)
                           : reader_fail(run->reader, OPTIMIZED_OUT));

    /* A call site may give a float by its bits alone. */
    if (type.size && result.kind == OPERAND_GENERIC && type.size <= result.size)
        result = (struct operand){result.bits, type.kind, type.size};
    else if (type.size)
        note(run, (result.kind == type.kind && result.size == type.size) ||
                      reader_fail(run->reader, OPTIMIZED_OUT));
    evaluator_push_typed(evaluator, result);
}

void push_variable_value(struct evaluator *evaluator)
{
    struct location_run *run = evaluator->state;
    uint64_t number = 0;
    Dwarf_Die die;

    if (read_entry_reference(evaluator, &die))
        note(run, value_number(run->reader, value_of_entry(run->frame, die), &number));
    evaluator_push(evaluator, number);
}
