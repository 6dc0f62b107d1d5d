/* DWARF expressions, as far as call-frame information may use them. */
#include <dwarf.h>

#include "unwind/step.h"

#define STACK_SIZE 64
#define MOST_OPERATIONS 10000 /* since they may branch backwards */

struct machine {
    struct walk *walk;
    struct cursor code; /* any fault of the expression's own fails it */
    size_t address_size;
    size_t count;
    uint64_t stack[STACK_SIZE];
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->count < STACK_SIZE)
        machine->stack[machine->count++] = value & machine->walk->address_mask;
    else
        cursor_fail(&machine->code);
}

static uint64_t peek(struct machine *machine, uint64_t depth)
{
    if (depth < machine->count)
        return machine->stack[machine->count - 1 - depth];

    cursor_fail(&machine->code);
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);

    machine->count -= machine->count > 0;
    return value;
}

static int64_t as_signed(const struct machine *machine, uint64_t value)
{
    return sign_extend(value, 8 * (unsigned)machine->address_size);
}

static uint64_t combine(struct machine *machine, uint8_t opcode, uint64_t a, uint64_t b)
{
    int64_t signed_a = as_signed(machine, a);
    int64_t signed_b = as_signed(machine, b);

    /* clang-format off */
    switch (opcode) {
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return (uint64_t)(signed_a >> MIN_OF(b, 63));
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_ge: return signed_a >= signed_b;
    default: break;
    }
    /* clang-format on */

    if (opcode == DW_OP_mod && b)
        return a % b;
    if (opcode == DW_OP_div && signed_b)
        return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);

    cursor_fail(&machine->code);
    return 0;
}

static bool push_register(struct machine *machine, uint64_t column, bool has_offset)
{
    uint64_t offset = has_offset ? (uint64_t)cursor_sleb128(&machine->code) : 0;
    uint64_t value;

    if (!walk_register(machine->walk, unwind_register(machine->walk->abi, column), &value))
        return false;

    push(machine, value + offset);
    return true;
}

static bool dereference(struct machine *machine, size_t size)
{
    uint64_t address = pop(machine);
    uint64_t value = 0;

    if (size == 0 || size > sizeof value)
        cursor_fail(&machine->code);
    else if (!walk_read(machine->walk, address, size, &value))
        return false;

    push(machine, value);
    return true;
}

static void branch(struct machine *machine, bool is_taken)
{
    int64_t distance = (int16_t)cursor_u16(&machine->code);

    if (is_taken)
        cursor_seek(&machine->code, machine->code.position + (uint64_t)distance);
}

/* Moves the top entry below the `count` that follow it. */
static void sink(struct machine *machine, size_t count)
{
    uint64_t top = peek(machine, 0);

    if (count >= machine->count) {
        cursor_fail(&machine->code);
        return;
    }

    uint64_t *first = machine->stack + machine->count - 1 - count;

    memmove(first + 1, first, count * sizeof *first);
    *first = top;
}

/* Those that need neither registers nor memory. */
static void compute(struct machine *machine, uint8_t opcode)
{
    const struct site *site = &machine->walk->current;
    struct cursor *code = &machine->code;
    uint64_t top;

    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_addr:
        push(machine, cursor_uint(code, machine->address_size) + site->address - site->vaddr);
        break;
    case DW_OP_constu:
    case DW_OP_consts:
        push(machine, cursor_leb128(code, opcode == DW_OP_consts));
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(machine, peek(machine, opcode == DW_OP_pick ? cursor_u8(code) : opcode == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(machine, opcode == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_abs:
    case DW_OP_neg:
        top = pop(machine);
        push(machine, opcode == DW_OP_neg || as_signed(machine, top) < 0 ? -top : top);
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + cursor_uleb128(code));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch(machine, opcode == DW_OP_skip || pop(machine));
        break;
    default:
        top = pop(machine);
        push(machine, combine(machine, opcode, pop(machine), top));
    }
}

static bool run_operation(struct machine *machine, uint8_t opcode)
{
    struct cursor *code = &machine->code;

    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
        return push_register(machine, opcode - DW_OP_breg0, true);
    if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31)
        return push_register(machine, opcode - DW_OP_reg0, false);
    if (opcode == DW_OP_bregx || opcode == DW_OP_regx)
        return push_register(machine, cursor_uleb128(code), opcode == DW_OP_bregx);
    if (opcode == DW_OP_deref || opcode == DW_OP_deref_size)
        return dereference(machine,
                           opcode == DW_OP_deref ? machine->address_size : cursor_u8(code));

    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        push(machine, opcode - DW_OP_lit0);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        unsigned size = 1U << (opcode - DW_OP_const1u) / 2;
        uint64_t value = cursor_uint(code, size);

        push(machine, opcode & 1 ? (uint64_t)sign_extend(value, 8 * size) : value);
    } else {
        compute(machine, opcode);
    }
    return true;
}

bool evaluate_expression(struct walk *walk, struct rule rule, const uint64_t *cfa, uint64_t *value)
{
    const struct frame_target *target = &walk->start.target;
    struct machine machine = {
        walk,
        cursor_over((struct span){rule.expression, rule.expression_size}, target->big_endian),
        target->is_64 ? 8 : 4,
    };

    if (cfa)
        push(&machine, *cfa);

    for (unsigned count = 0; cursor_left(&machine.code); count++) {
        if (count == MOST_OPERATIONS)
            cursor_fail(&machine.code);
        else if (!run_operation(&machine, cursor_u8(&machine.code)))
            return false;
    }

    *value = pop(&machine);
    return !machine.code.failed || walk_fail(walk, WALK_BAD_RULE, 0);
}
