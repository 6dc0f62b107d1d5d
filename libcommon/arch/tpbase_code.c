/*
 * The readers run straight through the code, on made-up numbers. The task, the other argument and
 * the stack are marks. Each unknown value is a new random number, and so leads nowhere near one.
 * They fall through conditional branches, and stop where control cannot go on.
 */
#include "arch/tpbase_code.h"

#include <capstone/capstone.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"

#define REGISTER_COUNT 32
#define NO_REGISTER (-1)

#define THE_TASK UINT64_C(0x7a5c3d91e6b20000)
#define THE_ARGUMENT UINT64_C(0x19e4b7c85f030000)
#define THE_STACK UINT64_C(0xc2d86f4ba1570000)

struct machine {
    csh handle;
    uint64_t registers[REGISTER_COUNT];
    uint64_t unknowns; /* how many have been made */
    bool is_entering;  /* so far only what ftrace patches: a call here keeps every register */
    uint64_t result;
};

enum outcome { GO_ON, JUMP, FOUND, STOP }; /* `result` says where to, or what */

static uint64_t unknown(struct machine *machine)
{
    return hash64("", 0, ++machine->unknowns);
}

static uint64_t value_of(struct machine *machine, int number)
{
    return number == NO_REGISTER ? unknown(machine) : machine->registers[number];
}

static void assign(struct machine *machine, int number, uint64_t value)
{
    if (number != NO_REGISTER)
        machine->registers[number] = value;
}

static bool is_near(uint64_t address, uint64_t mark)
{
    return MIN_OF(address - mark, mark - address) <= UINT32_MAX;
}

/* `kept` has a bit for each register that a callee saves. */
static void make_call(struct machine *machine, uint32_t kept)
{
    for (int i = 0; i < REGISTER_COUNT && !machine->is_entering; i++) {
        if (!(kept >> i & 1))
            assign(machine, i, unknown(machine));
    }
    machine->is_entering = false;
}

/* A register that is 0 at the start is unknown. */
static bool run(struct machine *machine, cs_arch arch, cs_mode mode, struct span code,
                enum outcome (*step)(struct machine *, const cs_insn *), uint64_t *offset,
                struct error *error)
{
    enum outcome outcome = GO_ON;
    uint64_t address = 0;

    if (cs_open(arch, mode, &machine->handle) != CS_ERR_OK)
        return FAIL(error, "this build of capstone cannot read its instructions");
    cs_option(machine->handle, CS_OPT_DETAIL, CS_OPT_ON);

    cs_insn *instruction = cs_malloc(machine->handle);

    if (!instruction)
        report_out_of_memory();

    for (int i = 0; i < REGISTER_COUNT; i++) {
        if (!machine->registers[i])
            machine->registers[i] = unknown(machine);
    }
    machine->is_entering = true;
    code.size = MIN_OF(code.size, TPBASE_MOST_CODE);

    while (outcome == GO_ON && code.size &&
           cs_disasm_iter(machine->handle, &code.data, &code.size, &address, instruction)) {
        outcome = step(machine, instruction);

        /* Only forward, so that it ends. */
        if (outcome == JUMP && machine->result >= address &&
            machine->result - address < code.size) {
            code = span_from(code, machine->result - address);
            address = machine->result;
            outcome = GO_ON;
        }
    }

    cs_free(instruction, 1);
    cs_close(&machine->handle);
    *offset = machine->result;

    if (outcome == GO_ON && code.size)
        return FAIL(error, "the instruction at +0x%x cannot be decoded", (unsigned)address);
    return outcome == FOUND ||
           FAIL(error, "its first 0x%x bytes have no access to the thread pointer that we know",
                (unsigned)address);
}

/* x86-64 */

enum { X86_RBX = 3, X86_RSP = 4, X86_RBP = 5, X86_RSI = 6, X86_RDI = 7, X86_R8 = 8, X86_R12 = 12 };

/* A part of a register stands for all of it. */
static int x86_number(unsigned name)
{
    static const x86_reg names[][5] = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    };
    static const x86_reg numbered[] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};

    for (size_t i = 0; name != X86_REG_INVALID && i < COUNT_OF(names); i++) {
        for (size_t j = 0; j < COUNT_OF(names[i]); j++) {
            if (names[i][j] == name)
                return (int)i;
        }
    }
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        if (name - numbered[i] < 8)
            return X86_R8 + (int)(name - numbered[i]);
    }
    return NO_REGISTER;
}

/* Of a register that is not whole, only a small number is known. */
static uint64_t x86_fit(struct machine *machine, uint64_t value, unsigned size)
{
    return size == 8 || (size == 4 && value <= INT32_MAX) ? value : unknown(machine);
}

static uint64_t x86_operand(struct machine *machine, const cs_x86_op *operand)
{
    if (operand->type == X86_OP_IMM)
        return (uint64_t)operand->imm;
    if (operand->type != X86_OP_REG)
        return unknown(machine);
    return x86_fit(machine, value_of(machine, x86_number(operand->reg)), operand->size);
}

static uint64_t x86_address(struct machine *machine, const cs_x86 *detail, const cs_x86_op *operand)
{
    const x86_op_mem *memory = &operand->mem;

    if (operand->type != X86_OP_MEM || memory->segment != X86_REG_INVALID || detail->addr_size != 8)
        return unknown(machine);

    uint64_t base = memory->base ? value_of(machine, x86_number(memory->base)) : 0;
    uint64_t index = memory->index ? value_of(machine, x86_number(memory->index)) : 0;

    return base + index * (uint64_t)memory->scale + (uint64_t)memory->disp;
}

/* What the first operand holds afterwards. */
static uint64_t x86_result(struct machine *machine, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    const cs_x86_op *operands = detail->operands;
    unsigned id = detail->op_count == 2 ? instruction->id : X86_INS_INVALID;
    uint64_t result = unknown(machine);

    if (id == X86_INS_MOV || id == X86_INS_MOVABS || id == X86_INS_MOVSXD)
        result = x86_operand(machine, &operands[1]);
    else if (id == X86_INS_LEA)
        result = x86_address(machine, detail, &operands[1]);
    else if (id == X86_INS_ADD)
        result = x86_operand(machine, &operands[0]) + x86_operand(machine, &operands[1]);
    else if (id == X86_INS_SUB)
        result = x86_operand(machine, &operands[0]) - x86_operand(machine, &operands[1]);
    else if (id == X86_INS_XOR && operands[0].type == X86_OP_REG &&
             operands[1].type == X86_OP_REG && operands[0].reg == operands[1].reg)
        result = 0;
    return x86_fit(machine, result, operands[0].size);
}

static enum outcome x86_execute(struct machine *machine, const cs_insn *instruction,
                                uint64_t result)
{
    const cs_x86_op *first = &instruction->detail->x86.operands[0];
    unsigned id = instruction->id;
    cs_regs read;
    cs_regs written;
    uint8_t read_count;
    uint8_t written_count;

    if (id == X86_INS_NOP || id == X86_INS_ENDBR64)
        return GO_ON;
    if (id == X86_INS_CALL) {
        make_call(machine, 1U << X86_RBX | 1U << X86_RBP | 0xfU << X86_R12);
        return GO_ON;
    }
    machine->is_entering = false;

    if (id == X86_INS_JMP || id == X86_INS_RET || id == X86_INS_INT3 ||
        cs_regs_access(machine->handle, instruction, read, &read_count, written, &written_count))
        return STOP;

    for (unsigned i = 0; i < written_count; i++) {
        bool is_first = first->type == X86_OP_REG && first->reg == written[i];

        assign(machine, x86_number(written[i]), is_first ? result : unknown(machine));
    }
    return GO_ON;
}

static enum outcome x86_step_to_store(struct machine *machine, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    uint64_t result = x86_result(machine, instruction);
    uint64_t target = x86_address(machine, detail, &detail->operands[0]);

    machine->result = target - THE_TASK;
    if (result == THE_ARGUMENT && is_near(target, THE_TASK))
        return FOUND;
    return x86_execute(machine, instruction, result);
}

bool tpbase_from_x86_64(struct span code, uint64_t *offset, struct error *error)
{
    struct machine machine = {.registers = {[X86_RDI] = THE_TASK, [X86_RSI] = THE_ARGUMENT}};

    return run(&machine, CS_ARCH_X86, CS_MODE_64, code, x86_step_to_store, offset, error);
}

static bool x86_is_global(const x86_op_mem *memory)
{
    return memory->index == X86_REG_INVALID &&
           (memory->base == X86_REG_INVALID || memory->base == X86_REG_RIP);
}

static enum outcome x86_step_to_first_load(struct machine *machine, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    const cs_x86_op *operands = detail->operands;
    bool is_move = instruction->id == X86_INS_MOV;

    machine->registers[X86_RSP] = THE_STACK;
    if (instruction->id == X86_INS_JMP && operands[0].type == X86_OP_IMM) {
        machine->result = (uint64_t)operands[0].imm;
        return JUMP;
    }

    const cs_x86_op *access = !is_move                         ? NULL
                              : operands[0].type == X86_OP_MEM ? &operands[0]
                              : operands[1].type == X86_OP_MEM ? &operands[1]
                                                               : NULL;

    if (!access || is_near(value_of(machine, x86_number(access->mem.base)), THE_STACK))
        return x86_execute(machine, instruction, x86_result(machine, instruction));

    bool loads_word = access == &operands[1] && access->size == 8;

    /* Of the globals that it loads, only `current` is used as a pointer. */
    if (x86_is_global(&access->mem))
        return x86_execute(machine, instruction, loads_word ? THE_TASK : unknown(machine));

    uint64_t address = x86_address(machine, detail, access);

    /* Past a word that we lost track of, or a store, the next load would be of another member. */
    machine->result = address - THE_TASK;
    if (loads_word || access == &operands[0])
        return loads_word && is_near(address, THE_TASK) ? FOUND : STOP;
    return x86_execute(machine, instruction, unknown(machine));
}

bool tpbase_from_old_x86_64(struct span code, uint64_t *offset, struct error *error)
{
    struct machine machine = {.registers = {[X86_RDI] = THE_ARGUMENT, [X86_RBP] = THE_STACK}};
    bool found =
        run(&machine, CS_ARCH_X86, CS_MODE_64, code, x86_step_to_first_load, offset, error);

    /* In every thread_struct that it was built with, fsbase and gsbase come just before. */
    *offset = machine.result - 2 * sizeof(uint64_t);
    return found;
}

/* arm64. Capstone 4 is wrong about which registers are written, so we work that out. */

#define ARM64_CALLEE_SAVED (UINT32_C(0x7ff) << 19)

static int arm64_whole_number(unsigned name)
{
    if (name - ARM64_REG_X0 <= ARM64_REG_X28 - ARM64_REG_X0)
        return (int)(name - ARM64_REG_X0);
    return name == ARM64_REG_X29 ? 29 : name == ARM64_REG_X30 ? 30 : NO_REGISTER;
}

static int arm64_number(unsigned name)
{
    if (name - ARM64_REG_W0 <= ARM64_REG_W30 - ARM64_REG_W0)
        return (int)(name - ARM64_REG_W0);
    return arm64_whole_number(name);
}

static uint64_t arm64_register(struct machine *machine, const cs_arm64_op *operand)
{
    bool is_plain = operand->type == ARM64_OP_REG && operand->shift.value == 0 &&
                    operand->ext == ARM64_EXT_INVALID;

    return value_of(machine, is_plain ? arm64_whole_number(operand->reg) : NO_REGISTER);
}

static uint64_t arm64_result(struct machine *machine, const cs_insn *instruction)
{
    const cs_arm64 *detail = &instruction->detail->arm64;
    const cs_arm64_op *operands = detail->operands;
    bool is_add = instruction->id == ARM64_INS_ADD;

    if (instruction->id == ARM64_INS_MOV && detail->op_count == 2)
        return arm64_register(machine, &operands[1]);
    if (!(is_add || instruction->id == ARM64_INS_SUB) || detail->op_count != 3 ||
        operands[2].type != ARM64_OP_IMM)
        return unknown(machine);

    uint64_t amount = (uint64_t)operands[2].imm << (operands[2].shift.value & 63);

    return arm64_register(machine, &operands[1]) + (is_add ? amount : -amount);
}

/* The registers that it overwrites, as a bit for each of its operands. */
static unsigned arm64_written_operands(const cs_insn *instruction)
{
    static const char *const pairs[] = {"ldp", "ldnp", "ldxp", "ldaxp", NULL};
    static const char *const exclusive_stores[] = {"stx", "stlx", NULL};
    static const char *const readers[] = {"st",  "cmp",  "cmn", "ccm",  "tst",
                                          "cbz", "cbnz", "tbz", "tbnz", NULL};
    struct text mnemonic = text_of(instruction->mnemonic);

    if (text_starts_with_any(mnemonic, pairs))
        return 3;
    if (text_starts_with_any(mnemonic, exclusive_stores))
        return 1;
    if (text_starts_with_any(mnemonic, readers))
        return 0;

    /* Atomic operations write their second operand. To forget too much is safe. */
    if (instruction->detail->arm64.op_count > 2 &&
        instruction->detail->arm64.operands[2].type == ARM64_OP_MEM)
        return 3;
    return 1;
}

static bool arm64_loads_word(const cs_insn *instruction)
{
    unsigned target = instruction->detail->arm64.operands[0].reg;
    unsigned id = instruction->id;

    return (id == ARM64_INS_LDR || id == ARM64_INS_LDUR || id == ARM64_INS_LDP) &&
           (arm64_whole_number(target) != NO_REGISTER || target - ARM64_REG_D0 < 32 ||
            target - ARM64_REG_Q0 < 32);
}

static enum outcome arm64_access(struct machine *machine, const cs_insn *instruction,
                                 const arm64_op_mem *memory)
{
    int base = arm64_whole_number(memory->base);
    uint64_t address = value_of(machine, base) + (uint64_t)(int64_t)memory->disp;

    machine->result = address - THE_TASK;
    if (is_near(address, THE_TASK) && arm64_loads_word(instruction))
        return memory->index == ARM64_REG_INVALID ? FOUND : STOP;

    if (instruction->detail->arm64.writeback)
        assign(machine, base, unknown(machine));
    return GO_ON;
}

static enum outcome arm64_step(struct machine *machine, const cs_insn *instruction)
{
    static const char *const ends[] = {"br", "ret", "eret", NULL};
    const cs_arm64 *detail = &instruction->detail->arm64;
    const cs_arm64_op *operands = detail->operands;
    uint64_t result = arm64_result(machine, instruction);
    struct text mnemonic = text_of(instruction->mnemonic);
    unsigned written = arm64_written_operands(instruction);

    if (text_is(mnemonic, "b") || text_starts_with_any(mnemonic, ends))
        return STOP;
    if (text_starts_with(mnemonic, "bl")) {
        make_call(machine, ARM64_CALLEE_SAVED);
        return GO_ON;
    }

    /* A traced function starts by saving the link register in x9. */
    machine->is_entering = instruction->id == ARM64_INS_MOV && operands[0].reg == ARM64_REG_X9 &&
                           operands[1].type == ARM64_OP_REG && operands[1].reg == ARM64_REG_X30;

    for (unsigned i = 0; i < detail->op_count; i++) {
        enum outcome outcome = operands[i].type == ARM64_OP_MEM
                                   ? arm64_access(machine, instruction, &operands[i].mem)
                                   : GO_ON;

        if (outcome != GO_ON)
            return outcome;
    }

    for (unsigned i = 0; i < detail->op_count; i++) {
        if (written >> i & 1 && operands[i].type == ARM64_OP_REG)
            assign(machine, arm64_number(operands[i].reg), result);
    }
    return GO_ON;
}

bool tpbase_from_arm64(struct span code, uint64_t *offset, struct error *error)
{
    struct machine machine = {.registers = {THE_TASK}};

    return run(&machine, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, code, arm64_step, offset, error);
}
