/*
 * Nothing in a core can be called. But most overrides of what() only return a literal or a member's
 * text, in a few instructions with no condition. Those are followed here, and any other is given
 * up.
 */
#include "arch/x86_decode.h"
#include "inspect/death.h"
#include "inspect/peek.h"

#define MOST_STEPS 128
#define STACK_WORDS 64
#define STACK_TOP UINT64_C(0x8000000000000000) /* no process has memory there */

enum { X86_AX = 0, X86_DI = 7, AARCH64_RESULT = 0 };

/* 0 stands for an unknown value too, and a load through it fails. */
struct machine {
    struct space *space;
    uint64_t pc, registers[32];
    uint64_t stack[STACK_WORDS];
};

static uint64_t *stack_slot(struct machine *machine, uint64_t address)
{
    uint64_t depth = STACK_TOP - address;

    return depth % 8 == 0 && depth / 8 < STACK_WORDS ? &machine->stack[depth / 8] : NULL;
}

static bool load(struct machine *machine, uint64_t address, uint64_t *value)
{
    const uint64_t *slot = stack_slot(machine, address);

    if (slot)
        *value = *slot;
    return slot || peek_try(machine->space, address, 8, value);
}

static bool store(struct machine *machine, uint64_t address, uint64_t value)
{
    uint64_t *slot = stack_slot(machine, address);

    if (slot)
        *slot = value;
    return slot;
}

static bool push(struct machine *machine, uint64_t value)
{
    return store(machine, machine->registers[X86_SP] -= 8, value);
}

static bool pop(struct machine *machine, uint64_t *value)
{
    machine->registers[X86_SP] += 8;
    return load(machine, machine->registers[X86_SP] - 8, value);
}

static bool step_x86_with_operands(struct machine *machine, const struct x86_instruction *x86)
{
    uint64_t *registers = machine->registers;
    bool is_register = x86->rm != X86_NO_REGISTER;
    unsigned extension = x86->reg & 7;
    uint64_t address = (uint64_t)x86->displacement;

    if (x86->memory.is_pc_relative)
        address += machine->pc;
    else if (x86->base != X86_NO_REGISTER && !x86->memory.is_unusual)
        address += registers[x86->base];
    else if (!is_register)
        return false;

    if (x86->opcode == 0xff) /* jmp through the GOT */
        return extension == 4 && !is_register && load(machine, address, &machine->pc);
    if (x86->operand_size != 8)
        return false;

    if (x86->opcode == 0x8d) /* lea */
        registers[x86->reg] = address;
    else if (x86->opcode == 0x89 && is_register) /* mov */
        registers[x86->rm] = registers[x86->reg];
    else if (x86->opcode == 0x89)
        return store(machine, address, registers[x86->reg]);
    else if (x86->opcode == 0x8b && !is_register)
        return load(machine, address, &registers[x86->reg]);
    else if ((x86->opcode | 2) == 0x83 && is_register && (extension == 0 || extension == 5))
        registers[x86->rm] += (uint64_t)(extension ? -x86->immediate : x86->immediate);
    else
        return false;
    return true;
}

static bool step_x86(struct machine *machine)
{
    uint64_t *registers = machine->registers;
    uint8_t code[X86_LONGEST_INSTRUCTION];
    struct span bytes = {code, sizeof code};
    struct x86_instruction x86;

    while (bytes.size && !space_read(machine->space, machine->pc, code, bytes.size))
        bytes.size--;
    if (!x86_decode(bytes, true, &x86))
        return false;

    uint64_t *named = &registers[(x86.opcode & 7) | x86.rex_b];
    uint64_t next = machine->pc += x86.size;

    switch (x86.opcode) {
    case 0x11e: /* endbr64 */
        return true;
    case 0x50 ... 0x57:
        return push(machine, *named);
    case 0x58 ... 0x5f:
        return pop(machine, named);
    case 0xb8 ... 0xbf: /* mov of a constant */
        *named = x86.operand_size == 8 ? (uint64_t)x86.immediate : (uint32_t)x86.immediate;
        return true;
    case 0xc9: /* leave */
        registers[X86_SP] = registers[X86_BP];
        return pop(machine, &registers[X86_BP]);
    case 0xc3: /* ret */
        return pop(machine, &machine->pc);
    case 0xe8: /* call */
    case 0xe9: /* jmp */
    case 0xeb:
        machine->pc += (uint64_t)x86.immediate;
        return x86.opcode != 0xe8 || push(machine, next);
    default:
        return x86.reg != X86_NO_REGISTER && step_x86_with_operands(machine, &x86);
    }
}

/* Optimised code alone, which needs no stack. */
static bool step_aarch64(struct machine *machine)
{
    uint64_t pc = machine->pc;
    uint32_t word = (uint32_t)peek_number(machine->space, pc, 4);
    uint64_t *target = &machine->registers[word & 31];
    uint64_t source = machine->registers[word >> 5 & 31];
    uint64_t constant = word >> 10 & 0xfff;

    machine->pc += 4;
    if ((word & 0xffc00000) == 0xf9400000) /* ldr */
        return load(machine, source + constant * 8, target);

    if ((word & 0xffc00000) == 0x91000000) /* add */
        *target = source + constant;
    else if ((word & 0x9f000000) == 0x90000000) /* adrp */
        *target = (pc & ~UINT64_C(0xfff)) +
                  (uint64_t)sign_extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21) * 4096;
    else if ((word & 0xfc000000) == 0x14000000) /* b */
        machine->pc = pc + (uint64_t)sign_extend(word, 26) * 4;
    else if ((word & 0xffbffc1f) == 0xd61f0000) /* br, or ret, whose x30 is 0 */
        machine->pc = source;
    else
        return (word & 0xfffff01f) == 0xd503201f; /* a hint, such as bti */
    return true;
}

uint64_t evaluate_getter(struct space *space, uint64_t function, uint64_t argument)
{
    const struct elf_file *process = space_process_header(space);
    bool is_x86 = process->arch->machine == EM_X86_64;
    struct machine machine = {space, function};

    if (!function || !process->is_64 || (!is_x86 && process->arch->machine != EM_AARCH64))
        return 0;

    machine.registers[is_x86 ? X86_DI : 0] = argument;
    machine.registers[X86_SP] = is_x86 ? STACK_TOP : 0;

    for (unsigned i = 0; i < MOST_STEPS && (is_x86 ? step_x86 : step_aarch64)(&machine); i++) {
        if (machine.pc == 0)
            return machine.registers[is_x86 ? X86_AX : AARCH64_RESULT];
    }
    return 0;
}
