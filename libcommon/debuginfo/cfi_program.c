/* The instructions of a CIE and an FDE, which build a function's rows one from another. */
#include <dwarf.h>

#include "debuginfo/cfi.h"

/* Compilers nest two or three. */
#define MOST_REMEMBERED 16

/* On AArch64 these say that the return address is signed, and the walker strips every one. */
#define CFA_NEGATE_RA_STATE 0x2d
#define CFA_NEGATE_RA_STATE_WITH_PC 0x2c
#define CFA_SET_RA_STATE 0x2b

struct rule_set {
    struct rule cfa;
    int64_t cfa_offset; /* it outlasts an expression */
    struct rule registers[REGISTER_COUNT];
};

struct machine {
    const struct cfi_entry *entry;
    const struct unwind_abi *abi;
    struct cursor code;

    uint64_t location, next_location;
    struct rule_set rules, initial;
    size_t remembered_count;

    /* Most epilogues change only the CFA, so the registers are copied only when one changes. */
    struct {
        struct rule_set rules;
        bool has_registers;
    } remembered[MOST_REMEMBERED];
};

static uint8_t register_of(const struct machine *machine, uint64_t column)
{
    uint8_t number = unwind_register(machine->abi, column);
    uint64_t extra_column = machine->entry->extra_column;

    if (extra_column && (column == extra_column || number == REGISTER_EXTRA))
        return column == extra_column ? REGISTER_EXTRA : NO_REGISTER;
    return number == NO_REGISTER && column == machine->entry->return_column ? REGISTER_PC : number;
}

static uint8_t read_register(struct machine *machine)
{
    return register_of(machine, cursor_uleb128(&machine->code));
}

static int64_t read_factored(struct machine *machine, bool is_signed)
{
    return (int64_t)(cursor_leb128(&machine->code, is_signed) *
                     (uint64_t)machine->entry->data_alignment);
}

static struct rule read_expression(struct machine *machine, enum rule_kind kind)
{
    struct span bytes = cursor_span(&machine->code, cursor_uleb128(&machine->code));

    return (struct rule){(uint8_t)kind, .expression_size = (uint32_t)bytes.size,
                         .expression = bytes.data};
}

static inline void set_rule(struct machine *machine, uint8_t number, struct rule rule)
{
    if (number == NO_REGISTER)
        return;

    for (size_t i = machine->remembered_count; i-- > 0 && !machine->remembered[i].has_registers;) {
        memcpy(machine->remembered[i].rules.registers, machine->rules.registers,
               sizeof machine->rules.registers);
        machine->remembered[i].has_registers = true;
    }
    machine->rules.registers[number] = rule;
}

static void restore_rule(struct machine *machine, uint8_t number)
{
    if (number != NO_REGISTER)
        set_rule(machine, number, machine->initial.registers[number]);
}

static void remember_state(struct machine *machine)
{
    if (machine->remembered_count == MOST_REMEMBERED) {
        cursor_fail(&machine->code);
        return;
    }

    size_t top = machine->remembered_count++;

    machine->remembered[top].rules.cfa = machine->rules.cfa;
    machine->remembered[top].rules.cfa_offset = machine->rules.cfa_offset;
    machine->remembered[top].has_registers = false;
}

static void restore_state(struct machine *machine)
{
    if (machine->remembered_count == 0) {
        cursor_fail(&machine->code);
        return;
    }

    size_t top = --machine->remembered_count;

    if (machine->remembered[top].has_registers) {
        machine->rules = machine->remembered[top].rules;
    } else {
        machine->rules.cfa = machine->remembered[top].rules.cfa;
        machine->rules.cfa_offset = machine->remembered[top].rules.cfa_offset;
    }
}

/* For the instructions whose first operand is the register that gets the rule. */
static struct rule read_rule(struct machine *machine, uint8_t opcode)
{
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return rule_with_offset(RULE_AT_OFFSET, 0,
                                read_factored(machine, opcode == DW_CFA_offset_extended_sf));
    case DW_CFA_GNU_negative_offset_extended:
        return rule_with_offset(RULE_AT_OFFSET, 0,
                                (int64_t) - (uint64_t)read_factored(machine, false));
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return rule_with_offset(RULE_IS_OFFSET, 0,
                                read_factored(machine, opcode == DW_CFA_val_offset_sf));
    case DW_CFA_register:
        return rule_with_offset(RULE_IN_REGISTER, read_register(machine), 0);
    case DW_CFA_expression:
        return read_expression(machine, RULE_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(machine, RULE_IS_EXPRESSION);
    case DW_CFA_undefined:
        return (struct rule){RULE_UNDEFINED};
    case DW_CFA_same_value:
        return (struct rule){RULE_SAME};
    default:
        cursor_fail(&machine->code);
        return (struct rule){RULE_UNDEFINED};
    }
}

static inline void set_cfa_offset(struct rule_set *rules, int64_t offset)
{
    rules->cfa_offset = offset;
    if (rules->cfa.kind == RULE_IN_REGISTER)
        rules->cfa.offset = offset;
}

static void define_cfa(struct machine *machine, uint8_t opcode)
{
    struct rule_set *rules = &machine->rules;
    bool sets_register = opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf;

    if (sets_register)
        rules->cfa = rule_with_offset(RULE_IN_REGISTER, read_register(machine), 0);

    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        set_cfa_offset(rules, (int64_t)cursor_uleb128(&machine->code));
    else if (opcode == DW_CFA_def_cfa_register)
        set_cfa_offset(rules, rules->cfa_offset);
    else
        set_cfa_offset(rules, read_factored(machine, true));
}

static void advance(struct machine *machine, uint64_t distance)
{
    machine->next_location = machine->location + distance * machine->entry->code_alignment;
}

static void run_extended(struct machine *machine, uint8_t opcode)
{
    struct cursor *code = &machine->code;

    switch (opcode) {
    case DW_CFA_nop:
    case CFA_NEGATE_RA_STATE:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_SET_RA_STATE:
        cursor_uleb128(code);
        cursor_sleb128(code);
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb128(code);
        break;
    case DW_CFA_set_loc:
        machine->next_location = cfi_read_vaddr(machine->entry, code);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine, cursor_uint(code, (size_t)1 << (opcode - DW_CFA_advance_loc1)));
        break;
    case DW_CFA_MIPS_advance_loc8:
        advance(machine, cursor_u64(code));
        break;
    case DW_CFA_remember_state:
        remember_state(machine);
        break;
    case DW_CFA_restore_state:
        restore_state(machine);
        break;
    case DW_CFA_restore_extended:
        restore_rule(machine, read_register(machine));
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(machine, opcode);
        break;
    case DW_CFA_def_cfa_expression:
        machine->rules.cfa = read_expression(machine, RULE_IS_EXPRESSION);
        break;
    default: {
        uint8_t number = read_register(machine);

        set_rule(machine, number, read_rule(machine, opcode));
    }
    }
}

/*
 * A long function repeats these for each call and each epilogue, and a profile spends most of its
 * lookups on them. They run here with their state in registers.
 */
static void run_commonest(struct machine *machine, uint64_t vaddr)
{
    const uint8_t *code = machine->code.bytes.data;
    const uint64_t alignment = machine->entry->code_alignment;
    uint64_t location = machine->location;
    uint64_t next_location = machine->next_location;
    int64_t cfa_offset = machine->rules.cfa_offset;
    size_t at = machine->code.position;

    for (size_t size = machine->code.bytes.size; at + 1 < size && next_location <= vaddr; at++) {
        uint8_t opcode = code[at];

        location = next_location;
        if ((opcode & 0xc0) == DW_CFA_advance_loc)
            next_location += (opcode & 0x3f) * alignment;
        else if (opcode == DW_CFA_def_cfa_offset && code[at + 1] < 0x80)
            cfa_offset = code[++at];
        else if (opcode == DW_CFA_advance_loc1)
            next_location += code[++at] * alignment;
        else if (opcode == DW_CFA_GNU_args_size && code[at + 1] < 0x80)
            at++;
        else
            break;
    }

    set_cfa_offset(&machine->rules, cfa_offset);
    machine->location = location;
    machine->next_location = next_location;
    machine->code.position = at;
}

/* Stops where the location would pass `vaddr`. */
static bool run(struct machine *machine, struct span instructions, uint64_t vaddr)
{
    machine->code = cursor_over(instructions, machine->entry->cfi->target.big_endian);

    while (cursor_left(&machine->code) && machine->next_location <= vaddr) {
        uint8_t opcode = cursor_u8(&machine->code);
        uint8_t operand = opcode & 0x3f;

        machine->location = machine->next_location;
        if (opcode - operand == DW_CFA_advance_loc)
            advance(machine, operand);
        else if (opcode - operand == DW_CFA_offset)
            set_rule(machine, register_of(machine, operand),
                     read_rule(machine, DW_CFA_offset_extended));
        else if (opcode - operand == DW_CFA_restore)
            restore_rule(machine, register_of(machine, operand));
        else
            run_extended(machine, opcode);

        run_commonest(machine, vaddr);
    }
    return !machine->code.failed;
}

bool cfi_run_program(const struct cfi_entry *entry, uint64_t vaddr, struct frame_row *row)
{
    struct machine machine;

    memset(&machine, 0, offsetof(struct machine, remembered));
    machine.entry = entry;
    machine.abi = entry->cfi->target.arch->unwind;
    machine.location = machine.next_location = entry->start;

    if (!machine.abi || !run(&machine, entry->initial_instructions, vaddr))
        return false;

    machine.initial = machine.rules;
    if (!run(&machine, entry->instructions, vaddr) || machine.rules.cfa.kind == RULE_SAME)
        return false;

    bool is_last = machine.next_location <= vaddr;

    row->start = is_last ? machine.next_location : machine.location;
    row->end = is_last || machine.next_location > entry->end ? entry->end : machine.next_location;
    row->function_start = entry->start;
    row->source = entry->cfi->source;
    row->go_role = GO_PLAIN;
    row->is_signal_frame = entry->is_signal_frame;
    row->return_address = register_of(&machine, entry->return_column);
    row->cfa = machine.rules.cfa;
    memcpy(row->registers, machine.rules.registers, sizeof row->registers);
    return true;
}
