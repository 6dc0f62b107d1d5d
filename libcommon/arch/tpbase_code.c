/*
 * The readers run straight through the code and keep track of what each register holds.
 * They fall through conditional branches, and stop where control cannot go on.
 */
#include "arch/tpbase_code.h"

#include <capstone/capstone.h>

#include "base/memory.h"
#include "base/report.h"

#define REGISTER_COUNT 32
#define NO_REGISTER (-1)

/* A sum: so many times the task's address, so many times the other argument, and a number. */
struct value {
    bool is_known;
    uint64_t tasks, arguments, offset;
};

static const struct value the_task = {.is_known = true, .tasks = 1};
static const struct value the_argument = {.is_known = true, .arguments = 1};

struct machine {
    csh handle;
    struct value registers[REGISTER_COUNT];
    bool is_entering; /* so far only what ftrace patches: a call here keeps every register */
    uint64_t result;
};

enum outcome { GO_ON, JUMP, FOUND, STOP }; /* `result` says where to, or what */

static struct value value_of(const struct machine *machine, int number)
{
    return number == NO_REGISTER ? (struct value){0} : machine->registers[number];
}

static void assign(struct machine *machine, int number, struct value value)
{
    if (number != NO_REGISTER)
        machine->registers[number] = value;
}

static struct value number_value(uint64_t number)
{
    return (struct value){.is_known = true, .offset = number};
}

static struct value plus_times(struct value value, struct value other, uint64_t times)
{
    if (!value.is_known || !other.is_known)
        return (struct value){0};
    return (struct value){true, value.tasks + other.tasks * times,
                          value.arguments + other.arguments * times,
                          value.offset + other.offset * times};
}

static struct value plus(struct value value, uint64_t addend)
{
    return plus_times(value, number_value(addend), 1);
}

static bool is_number(struct value value)
{
    return value.is_known && value.tasks == 0 && value.arguments == 0;
}

static bool is_in_task(struct value value)
{
    return value.is_known && value.tasks == 1 && value.arguments == 0;
}

static bool is_the_argument(struct value value)
{
    return value.is_known && value.tasks == 0 && value.arguments == 1 && value.offset == 0;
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

/* Of a register that is not whole, only a small number is known. */
static struct value x86_fit(struct value value, unsigned size)
{
    bool fits = size == 8 || (size == 4 && is_number(value) && value.offset <= INT32_MAX);

    return fits ? value : (struct value){0};
}

static struct value x86_operand(const struct machine *machine, const cs_x86_op *operand)
{
    if (operand->type == X86_OP_IMM)
        return number_value((uint64_t)operand->imm);
    if (operand->type != X86_OP_REG)
        return (struct value){0};
    return x86_fit(value_of(machine, x86_number(operand->reg)), operand->size);
}

static struct value x86_address(const struct machine *machine, const cs_x86 *detail,
                                const cs_x86_op *operand)
{
    const x86_op_mem *memory = &operand->mem;

    if (operand->type != X86_OP_MEM || memory->segment != X86_REG_INVALID || detail->addr_size != 8)
        return (struct value){0};

    struct value address = number_value((uint64_t)memory->disp);

    if (memory->base != X86_REG_INVALID)
        address = plus_times(address, value_of(machine, x86_number(memory->base)), 1);
    if (memory->index != X86_REG_INVALID)
        address = plus_times(address, value_of(machine, x86_number(memory->index)),
                             (uint64_t)memory->scale);
    return address;
}

/* What the first operand holds afterwards. */
static struct value x86_result(const struct machine *machine, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    const cs_x86_op *operands = detail->operands;
    unsigned id = instruction->id;
    struct value result = {0};

    if (detail->op_count != 2)
        return result;

    struct value source = x86_operand(machine, &operands[1]);

    if (id == X86_INS_MOV || id == X86_INS_MOVABS || id == X86_INS_MOVSXD)
        result = source;
    else if (id == X86_INS_LEA)
        result = x86_address(machine, detail, &operands[1]);
    else if (id == X86_INS_ADD || id == X86_INS_SUB)
        result = plus_times(x86_operand(machine, &operands[0]), source,
                            id == X86_INS_ADD ? 1 : UINT64_MAX);
    else if (id == X86_INS_XOR && operands[0].type == X86_OP_REG &&
             operands[1].type == X86_OP_REG && operands[0].reg == operands[1].reg)
        result = number_value(0);
    return x86_fit(result, operands[0].size);
}

static enum outcome x86_execute(struct machine *machine, const cs_insn *instruction,
                                struct value result)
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

    for (unsigned i = 0; i < written_count; i++)
        assign(machine, x86_number(written[i]), (struct value){0});
    if (result.is_known && first->type == X86_OP_REG)
        assign(machine, x86_number(first->reg), result);
    return GO_ON;
}

static enum outcome x86_step_to_store(struct machine *machine, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    struct value result = x86_result(machine, instruction);
    struct value target = x86_address(machine, detail, &detail->operands[0]);

    machine->result = target.offset;
    if (is_the_argument(result) && is_in_task(target))
        return FOUND;
    return x86_execute(machine, instruction, result);
}

bool tpbase_from_x86_64(struct span code, uint64_t *offset, struct error *error)
{
    struct machine machine = {.registers = {[X86_RDI] = the_task, [X86_RSI] = the_argument}};

    return run(&machine, CS_ARCH_X86, CS_MODE_64, code, x86_step_to_store, offset, error);
}

static bool x86_is_global(const x86_op_mem *memory)
{
    return memory->index == X86_REG_INVALID &&
           (memory->base == X86_REG_INVALID || memory->base == X86_REG_RIP);
}

static bool x86_is_on_stack(const struct machine *machine, const x86_op_mem *memory)
{
    return memory->base == X86_REG_RSP ||
           (memory->base == X86_REG_RBP && !machine->registers[X86_RBP].is_known);
}

static enum outcome x86_step_to_first_load(struct machine *machine, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    const cs_x86_op *operands = detail->operands;
    bool is_move = instruction->id == X86_INS_MOV;

    if (instruction->id == X86_INS_JMP && operands[0].type == X86_OP_IMM) {
        machine->result = (uint64_t)operands[0].imm;
        return JUMP;
    }

    const cs_x86_op *access = !is_move                         ? NULL
                              : operands[0].type == X86_OP_MEM ? &operands[0]
                              : operands[1].type == X86_OP_MEM ? &operands[1]
                                                               : NULL;

    if (!access || x86_is_on_stack(machine, &access->mem))
        return x86_execute(machine, instruction, x86_result(machine, instruction));

    bool loads_word = access == &operands[1] && access->size == 8;

    /* Of the globals that it loads, such as the stack's canary, only `current` is looked through.
     */
    if (x86_is_global(&access->mem))
        return x86_execute(machine, instruction, loads_word ? the_task : (struct value){0});

    struct value address = x86_address(machine, detail, access);

    /* Past a word that we lost track of, or a store, the next load would be of another member. */
    machine->result = address.offset;
    if (loads_word || access == &operands[0])
        return loads_word && is_in_task(address) ? FOUND : STOP;
    return x86_execute(machine, instruction, (struct value){0});
}

bool tpbase_from_old_x86_64(struct span code, uint64_t *offset, struct error *error)
{
    struct machine machine = {.registers = {[X86_RDI] = the_argument}};
    bool found =
        run(&machine, CS_ARCH_X86, CS_MODE_64, code, x86_step_to_first_load, offset, error);

    /* In every thread_struct that it was built with, fsbase and gsbase come just before. */
    *offset = machine.result - 2 * sizeof(uint64_t);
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
    struct value address = plus(value_of(machine, base), (uint64_t)(int64_t)memory->disp);

    machine->result = address.offset;
    if (is_in_task(address) && arm64_loads_word(instruction))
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
    struct machine machine = {.registers = {the_task}};

    return run(&machine, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, code, arm64_step, offset, error);
}
