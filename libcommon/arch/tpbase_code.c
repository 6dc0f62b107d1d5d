/*
 * Both readers run straight through the code and keep track of which registers hold an argument.
 * They fall through conditional branches, and stop where control cannot go on.
 */
#include "arch/tpbase_code.h"

#include <capstone/capstone.h>

#include "base/memory.h"
#include "base/report.h"

#define REGISTER_COUNT 32
#define NO_REGISTER (-1)

enum content { CONTENT_UNKNOWN, CONTENT_TASK, CONTENT_NEW_BASE };

struct value {
    enum content content;
    uint64_t offset; /* added to the task's address */
};

struct machine {
    csh handle;
    struct value registers[REGISTER_COUNT];
    bool is_entering; /* so far only what ftrace patches: a call here keeps every register */
    uint64_t result;
};

enum outcome { GO_ON, FOUND, STOP };

static struct value value_of(const struct machine *machine, int number)
{
    return number == NO_REGISTER ? (struct value){0} : machine->registers[number];
}

static void assign(struct machine *machine, int number, struct value value)
{
    if (number != NO_REGISTER)
        machine->registers[number] = value;
}

static struct value plus(struct value value, uint64_t addend)
{
    if (value.content != CONTENT_TASK)
        return (struct value){0};
    return (struct value){CONTENT_TASK, value.offset + addend};
}

/* `kept` has a bit for each register that a callee saves. */
static void make_call(struct machine *machine, uint32_t kept)
{
    for (int i = 0; i < REGISTER_COUNT && !machine->is_entering; i++) {
        if (!(kept >> i & 1))
            assign(machine, i, (struct value){0});
    }
    machine->is_entering = false;
}

static bool run(struct machine *machine, cs_arch arch, cs_mode mode, struct span code,
                enum outcome (*step)(struct machine *, const cs_insn *), struct error *error)
{
    enum outcome outcome = GO_ON;
    uint64_t address = 0;

    if (cs_open(arch, mode, &machine->handle) != CS_ERR_OK)
        return FAIL(error, "this build of capstone cannot read its instructions");
    cs_option(machine->handle, CS_OPT_DETAIL, CS_OPT_ON);

    cs_insn *instruction = cs_malloc(machine->handle);

    if (!instruction)
        report_out_of_memory();

    machine->is_entering = true;
    code.size = MIN_OF(code.size, TPBASE_MOST_CODE);

    while (outcome == GO_ON && code.size &&
           cs_disasm_iter(machine->handle, &code.data, &code.size, &address, instruction))
        outcome = step(machine, instruction);

    cs_free(instruction, 1);
    cs_close(&machine->handle);

    if (outcome == GO_ON && code.size)
        return FAIL(error, "the instruction at +0x%x cannot be decoded", (unsigned)address);
    return outcome == FOUND ||
           FAIL(error, "its first 0x%x bytes have no access to the thread pointer that we know",
                (unsigned)address);
}

/* x86-64 */

enum { X86_RBX = 3, X86_RBP = 5, X86_RSI = 6, X86_RDI = 7, X86_R8 = 8, X86_R12 = 12 };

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

static struct value x86_register(const struct machine *machine, const cs_x86_op *operand)
{
    bool is_whole = operand->type == X86_OP_REG && operand->size == 8;

    return value_of(machine, is_whole ? x86_number(operand->reg) : NO_REGISTER);
}

static struct value x86_address(const struct machine *machine, const cs_x86 *detail,
                                const cs_x86_op *operand)
{
    if (operand->type != X86_OP_MEM || operand->mem.segment != X86_REG_INVALID ||
        operand->mem.index != X86_REG_INVALID || detail->addr_size != 8)
        return (struct value){0};
    return plus(value_of(machine, x86_number(operand->mem.base)), (uint64_t)operand->mem.disp);
}

/* What the first operand holds afterwards. */
static struct value x86_result(const struct machine *machine, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    const cs_x86_op *operands = detail->operands;

    if (detail->op_count != 2 || operands[0].size != 8)
        return (struct value){0};
    if (instruction->id == X86_INS_MOV)
        return x86_register(machine, &operands[1]);
    if (instruction->id == X86_INS_LEA)
        return x86_address(machine, detail, &operands[1]);
    if (instruction->id == X86_INS_ADD && operands[1].type == X86_OP_IMM)
        return plus(x86_register(machine, &operands[0]), (uint64_t)operands[1].imm);
    return (struct value){0};
}

static enum outcome x86_step(struct machine *machine, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    struct value result = x86_result(machine, instruction);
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

    if (result.content == CONTENT_NEW_BASE) {
        struct value target = x86_address(machine, detail, &detail->operands[0]);

        machine->result = target.offset;
        if (target.content == CONTENT_TASK)
            return FOUND;
    }

    if (id == X86_INS_JMP || id == X86_INS_RET || id == X86_INS_INT3 ||
        cs_regs_access(machine->handle, instruction, read, &read_count, written, &written_count))
        return STOP;

    for (unsigned i = 0; i < written_count; i++)
        assign(machine, x86_number(written[i]), (struct value){0});
    if (result.content && detail->operands[0].type == X86_OP_REG)
        assign(machine, x86_number(detail->operands[0].reg), result);
    return GO_ON;
}

bool tpbase_from_x86_64(struct span code, int64_t *offset, struct error *error)
{
    struct machine machine = {
        .registers = {[X86_RDI] = {CONTENT_TASK}, [X86_RSI] = {CONTENT_NEW_BASE}},
    };
    bool found = run(&machine, CS_ARCH_X86, CS_MODE_64, code, x86_step, error);

    *offset = (int64_t)machine.result;
    return found;
}

/* arm64. Capstone 4's lists of the registers that are written are wrong here, so we make our own.
 */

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

static struct value arm64_register(const struct machine *machine, const cs_arm64_op *operand)
{
    bool is_plain = operand->type == ARM64_OP_REG && operand->shift.value == 0 &&
                    operand->ext == ARM64_EXT_INVALID;

    return value_of(machine, is_plain ? arm64_whole_number(operand->reg) : NO_REGISTER);
}

static struct value arm64_result(const struct machine *machine, const cs_insn *instruction)
{
    const cs_arm64 *detail = &instruction->detail->arm64;
    const cs_arm64_op *operands = detail->operands;
    bool is_add = instruction->id == ARM64_INS_ADD;

    if (instruction->id == ARM64_INS_MOV && detail->op_count == 2)
        return arm64_register(machine, &operands[1]);
    if (!(is_add || instruction->id == ARM64_INS_SUB) || detail->op_count != 3 ||
        operands[2].type != ARM64_OP_IMM)
        return (struct value){0};

    uint64_t amount = (uint64_t)operands[2].imm << (operands[2].shift.value & 63);

    return plus(arm64_register(machine, &operands[1]), is_add ? amount : -amount);
}

static bool is_one_of(const cs_insn *instruction, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (text_starts_with(text_of(instruction->mnemonic), *prefixes))
            return true;
    }
    return false;
}

/* The registers that it overwrites, as a bit for each of its operands. */
static unsigned arm64_written_operands(const cs_insn *instruction)
{
    static const char *const pairs[] = {"ldp", "ldnp", "ldxp", "ldaxp", NULL};
    static const char *const exclusive_stores[] = {"stx", "stlx", NULL};
    static const char *const readers[] = {"st",  "cmp",  "cmn", "ccm",  "tst",
                                          "cbz", "cbnz", "tbz", "tbnz", NULL};

    if (is_one_of(instruction, pairs))
        return 3;
    if (is_one_of(instruction, exclusive_stores))
        return 1;
    if (is_one_of(instruction, readers))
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
    struct value address = plus(value_of(machine, base), (uint64_t)(int64_t)memory->disp);

    machine->result = address.offset;
    if (address.content == CONTENT_TASK && arm64_loads_word(instruction))
        return memory->index == ARM64_REG_INVALID ? FOUND : STOP;

    if (instruction->detail->arm64.writeback)
        assign(machine, base, (struct value){0});
    return GO_ON;
}

static enum outcome arm64_step(struct machine *machine, const cs_insn *instruction)
{
    static const char *const ends[] = {"br", "ret", "eret", NULL};
    const cs_arm64 *detail = &instruction->detail->arm64;
    const cs_arm64_op *operands = detail->operands;
    struct value result = arm64_result(machine, instruction);
    unsigned written = arm64_written_operands(instruction);

    if (strcmp(instruction->mnemonic, "b") == 0 || is_one_of(instruction, ends))
        return STOP;
    if (text_starts_with(text_of(instruction->mnemonic), "bl")) {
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

bool tpbase_from_arm64(struct span code, int64_t *offset, struct error *error)
{
    struct machine machine = {.registers = {{CONTENT_TASK}}};
    bool found = run(&machine, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, code, arm64_step, error);

    *offset = (int64_t)machine.result;
    return found;
}
