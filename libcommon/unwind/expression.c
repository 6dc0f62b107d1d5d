#include "unwind/expression.h"

#include <dwarf.h>

#include "base/memory.h"

#define MOST_OPERATIONS 10000 /* since they may branch backwards */

/* Operands */

static int64_t as_signed(struct operand operand)
{
    return sign_extend(operand.bits, 8U * operand.size);
}

static double as_double(struct operand operand)
{
    uint32_t narrow_bits = (uint32_t)operand.bits;
    float narrow;
    double wide;

    memcpy(&narrow, &narrow_bits, sizeof narrow);
    memcpy(&wide, &operand.bits, sizeof wide);
    return operand.size == sizeof narrow ? narrow : wide;
}

static struct operand with_bits(struct operand type, uint64_t bits)
{
    type.bits = bits & UINT64_MAX >> (-8U * type.size & 63);
    return type;
}

static struct operand with_double(struct operand type, double wide)
{
    float narrow = (float)wide;
    uint32_t narrow_bits;
    uint64_t wide_bits;

    memcpy(&narrow_bits, &narrow, sizeof narrow);
    memcpy(&wide_bits, &wide, sizeof wide);
    return with_bits(type, type.size == sizeof narrow ? narrow_bits : wide_bits);
}

struct operand operand_convert(struct operand operand, struct operand type)
{
    bool is_signed = operand.kind == OPERAND_SIGNED;

    if (operand.kind != OPERAND_FLOAT && type.kind != OPERAND_FLOAT)
        return with_bits(type, is_signed ? (uint64_t)as_signed(operand) : operand.bits);
    if (operand.kind != OPERAND_FLOAT)
        return with_double(type, is_signed ? (double)as_signed(operand) : (double)operand.bits);

    double number = as_double(operand);

    if (type.kind == OPERAND_FLOAT)
        return with_double(type, number);
    if (number >= 0 && number < 0x1p64)
        return with_bits(type, (uint64_t)number);
    return with_bits(type,
                     (uint64_t)(number < 0 && number > -0x1p63 ? (int64_t)number : INT64_MIN));
}

/* The stack */

static struct operand generic(const struct evaluator *evaluator, uint64_t bits)
{
    return with_bits((struct operand){0, OPERAND_GENERIC, evaluator->address_size}, bits);
}

void evaluator_push_typed(struct evaluator *evaluator, struct operand operand)
{
    if (evaluator->count < EXPRESSION_STACK_SIZE)
        evaluator->stack[evaluator->count++] = with_bits(operand, operand.bits);
    else
        cursor_fail(&evaluator->code);
}

void evaluator_push(struct evaluator *evaluator, uint64_t bits)
{
    evaluator_push_typed(evaluator, generic(evaluator, bits));
}

static struct operand peek(struct evaluator *evaluator, uint64_t depth)
{
    if (depth < evaluator->count)
        return evaluator->stack[evaluator->count - 1 - depth];

    cursor_fail(&evaluator->code);
    return generic(evaluator, 0);
}

struct operand evaluator_pop(struct evaluator *evaluator)
{
    struct operand top = peek(evaluator, 0);

    evaluator->count -= evaluator->count > 0;
    return top;
}

/* Moves the top entry below the `count` that follow it. */
static void sink(struct evaluator *evaluator, size_t count)
{
    struct operand top = peek(evaluator, 0);

    if (count >= evaluator->count) {
        cursor_fail(&evaluator->code);
        return;
    }

    struct operand *first = evaluator->stack + evaluator->count - 1 - count;

    memmove(first + 1, first, count * sizeof *first);
    *first = top;
}

/* Arithmetic */

static bool compare(uint8_t opcode, struct operand a, struct operand b)
{
    bool is_float = a.kind == OPERAND_FLOAT;
    bool is_unsigned = a.kind == OPERAND_UNSIGNED;
    bool is_equal = is_float ? as_double(a) == as_double(b) : a.bits == b.bits;

    if (opcode == DW_OP_eq || opcode == DW_OP_ne)
        return is_equal == (opcode == DW_OP_eq);
    if (is_equal)
        return opcode == DW_OP_le || opcode == DW_OP_ge;
    if (opcode == DW_OP_gt || opcode == DW_OP_ge)
        return compare(DW_OP_lt, b, a);
    return is_float      ? as_double(a) < as_double(b)
           : is_unsigned ? a.bits < b.bits
                         : as_signed(a) < as_signed(b);
}

static double combine_floats(struct evaluator *evaluator, uint8_t opcode, double a, double b)
{
    /* clang-format off */
    switch (opcode) {
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_div: return a / b;
    default: break;
    }
    /* clang-format on */

    cursor_fail(&evaluator->code);
    return 0;
}

static uint64_t combine(struct evaluator *evaluator, uint8_t opcode, struct operand a,
                        struct operand b)
{
    /* clang-format off */
    switch (opcode) {
    case DW_OP_and: return a.bits & b.bits;
    case DW_OP_or: return a.bits | b.bits;
    case DW_OP_xor: return a.bits ^ b.bits;
    case DW_OP_plus: return a.bits + b.bits;
    case DW_OP_minus: return a.bits - b.bits;
    case DW_OP_mul: return a.bits * b.bits;
    case DW_OP_shl: return b.bits < 64 ? a.bits << b.bits : 0;
    case DW_OP_shr: return b.bits < 64 ? a.bits >> b.bits : 0;
    case DW_OP_shra: return (uint64_t)(as_signed(a) >> MIN_OF(b.bits, 63));
    default: break;
    }
    /* clang-format on */

    if (opcode == DW_OP_mod && b.bits && a.kind != OPERAND_SIGNED)
        return a.bits % b.bits;
    if (opcode == DW_OP_mod && b.bits)
        return as_signed(b) == -1 ? 0 : (uint64_t)(as_signed(a) % as_signed(b));
    if (opcode == DW_OP_div && b.bits && a.kind == OPERAND_UNSIGNED)
        return a.bits / b.bits;
    if (opcode == DW_OP_div && b.bits)
        return as_signed(b) == -1 ? -a.bits : (uint64_t)(as_signed(a) / as_signed(b));

    cursor_fail(&evaluator->code);
    return 0;
}

static struct operand run_binary(struct evaluator *evaluator, uint8_t opcode)
{
    struct operand b = evaluator_pop(evaluator);
    struct operand a = evaluator_pop(evaluator);

    if (opcode >= DW_OP_eq && opcode <= DW_OP_ne)
        return generic(evaluator, compare(opcode, a, b));
    if (a.kind == OPERAND_FLOAT)
        return with_double(a, combine_floats(evaluator, opcode, as_double(a), as_double(b)));
    return with_bits(a, combine(evaluator, opcode, a, b));
}

static struct operand run_unary(struct evaluator *evaluator, uint8_t opcode)
{
    struct operand top = evaluator_pop(evaluator);
    uint64_t sign = UINT64_C(1) << (8 * top.size - 1);

    if (opcode == DW_OP_not)
        return with_bits(top, ~top.bits);
    if (opcode == DW_OP_plus_uconst)
        return with_bits(top, top.bits + cursor_uleb128(&evaluator->code));
    if (opcode == DW_OP_abs && (top.kind == OPERAND_UNSIGNED || !(top.bits & sign)))
        return top;
    return with_bits(top, top.kind == OPERAND_FLOAT ? top.bits ^ sign : -top.bits);
}

static void branch(struct cursor *code, bool is_taken)
{
    int64_t distance = (int16_t)cursor_u16(code);

    if (is_taken)
        cursor_seek(code, code->position + (uint64_t)distance);
}

/* The operations that need neither registers nor memory. */
static void compute(struct evaluator *evaluator, uint8_t opcode)
{
    struct cursor *code = &evaluator->code;

    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_addr:
        evaluator_push(evaluator, cursor_uint(code, evaluator->address_size) + evaluator->bias);
        break;
    case DW_OP_constu:
    case DW_OP_consts:
        evaluator_push(evaluator, cursor_leb128(code, opcode == DW_OP_consts));
        break;
    case DW_OP_dup:
    case DW_OP_over:
        evaluator_push_typed(evaluator, peek(evaluator, opcode == DW_OP_over));
        break;
    case DW_OP_pick:
        evaluator_push_typed(evaluator, peek(evaluator, cursor_u8(code)));
        break;
    case DW_OP_drop:
        evaluator_pop(evaluator);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(evaluator, opcode == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_abs:
    case DW_OP_neg:
    case DW_OP_not:
    case DW_OP_plus_uconst:
        evaluator_push_typed(evaluator, run_unary(evaluator, opcode));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch(code, opcode == DW_OP_skip || evaluator_pop(evaluator).bits);
        break;
    default:
        evaluator_push_typed(evaluator, run_binary(evaluator, opcode));
    }
}

/* Registers and memory */

static bool push_register(struct evaluator *evaluator, uint64_t column, bool has_offset)
{
    uint64_t offset = has_offset ? (uint64_t)cursor_sleb128(&evaluator->code) : 0;
    uint64_t value;

    if (!evaluator->hooks->read_register(evaluator->state, column, &value))
        return false;

    evaluator_push(evaluator, value + offset);
    return true;
}

static bool dereference(struct evaluator *evaluator, size_t size)
{
    uint64_t address = evaluator_pop(evaluator).bits;
    uint64_t value = 0;

    if (size == 0 || size > sizeof value)
        cursor_fail(&evaluator->code);
    else if (!evaluator->hooks->read_memory(evaluator->state, address, size, &value))
        return false;

    evaluator_push(evaluator, value);
    return true;
}

static bool run_operation(struct evaluator *evaluator, uint8_t opcode)
{
    struct cursor *code = &evaluator->code;

    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
        return push_register(evaluator, opcode - DW_OP_breg0, true);
    if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31)
        return push_register(evaluator, opcode - DW_OP_reg0, false);
    if (opcode == DW_OP_bregx || opcode == DW_OP_regx)
        return push_register(evaluator, cursor_uleb128(code), opcode == DW_OP_bregx);
    if (opcode == DW_OP_deref || opcode == DW_OP_deref_size)
        return dereference(evaluator,
                           opcode == DW_OP_deref ? evaluator->address_size : cursor_u8(code));

    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        evaluator_push(evaluator, opcode - DW_OP_lit0);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        unsigned size = 1U << (opcode - DW_OP_const1u) / 2;
        uint64_t value = cursor_uint(code, size);

        evaluator_push(evaluator, opcode & 1 ? (uint64_t)sign_extend(value, 8 * size) : value);
    } else {
        compute(evaluator, opcode);
    }
    return true;
}

bool evaluator_run(struct evaluator *evaluator)
{
    const struct evaluator_hooks *hooks = evaluator->hooks;

    for (unsigned count = 0; cursor_left(&evaluator->code); count++) {
        uint8_t opcode = cursor_u8(&evaluator->code);
        enum operation_result result =
            hooks->run_operation ? hooks->run_operation(evaluator, opcode) : OPERATION_NOT_MINE;

        if (result == OPERATION_FAILED ||
            (result == OPERATION_NOT_MINE && !run_operation(evaluator, opcode)))
            return false;
        if (count == MOST_OPERATIONS)
            cursor_fail(&evaluator->code);
    }
    return !evaluator->code.failed;
}
