/* The general step: every register that a row has a rule for. */
#include "unwind/expression.h"
#include "unwind/step.h"

static bool read_register(void *state, uint64_t column, uint64_t *value)
{
    struct walk *walk = state;

    return walk_register(walk, unwind_register(walk->abi, column), value);
}

static bool read_memory(void *walk, uint64_t address, size_t size, uint64_t *value)
{
    return walk_read(walk, address, size, value);
}

/* `cfa` is pushed first, unless it is NULL. */
static bool evaluate_expression(struct walk *walk, struct rule rule, const uint64_t *cfa,
                                uint64_t *value)
{
    static const struct evaluator_hooks hooks = {read_register, read_memory};
    const struct frame_target *target = &walk->start.target;
    struct evaluator evaluator = {
        &hooks,
        walk,
        cursor_over((struct span){rule.expression, rule.expression_size}, target->big_endian),
        target->is_64 ? 8 : 4,
        walk->current.address - walk->current.vaddr,
    };

    if (cfa)
        evaluator_push(&evaluator, *cfa);
    if (!evaluator_run(&evaluator) && !evaluator.code.failed)
        return false;

    *value = evaluator_pop(&evaluator).bits;
    return !evaluator.code.failed || walk_fail(walk, WALK_BAD_RULE, 0);
}

/* Where a frame pointer left sp unknown, this frame's own record shows where the frame lies. */
static bool find_cfa_by_record(struct walk *walk, const struct frame_row *row, uint64_t *cfa)
{
    const struct frame_record *record = walk->abi->frame_records;
    struct rule saved = row->registers[record->pointer];

    if (record->caller_sp != SP_UNKNOWN || saved.kind != RULE_AT_OFFSET ||
        !walk_register(walk, record->pointer, cfa))
        return walk_fail(walk, WALK_NO_REGISTER, 0);

    *cfa += (uint64_t)record->saved_pointer - (uint64_t)saved.offset;
    return true;
}

static bool find_cfa(struct walk *walk, const struct frame_row *row, uint64_t *cfa)
{
    if (row->cfa.kind == RULE_IS_EXPRESSION)
        return evaluate_expression(walk, row->cfa, NULL, cfa);
    if (!walk_register(walk, row->cfa.base, cfa))
        return row->cfa.base == walk->abi->sp && !walk->has_forgotten &&
               find_cfa_by_record(walk, row, cfa);

    *cfa = (*cfa + (uint64_t)row->cfa.offset) & walk->address_mask;
    return true;
}

static bool recover(struct walk *walk, unsigned number, struct rule rule, uint64_t cfa,
                    uint64_t *value)
{
    uint64_t address = (cfa + (uint64_t)rule.offset) & walk->address_mask;

    switch ((enum rule_kind)rule.kind) {
    case RULE_SAME:
        return walk_register(walk, number, value);
    case RULE_IN_REGISTER:
        return walk_register(walk, rule.base, value);
    case RULE_IS_OFFSET:
        *value = address;
        return true;
    case RULE_IS_EXPRESSION:
        return evaluate_expression(walk, rule, &cfa, value);
    case RULE_AT_EXPRESSION:
        return evaluate_expression(walk, rule, &cfa, &address) &&
               walk_read(walk, address, walk->register_size, value);
    case RULE_AT_OFFSET:
        return was_popped(walk, address) ? walk_register(walk, number, value)
                                         : walk_read(walk, address, walk->register_size, value);
    default:
        return walk_fail(walk, WALK_NO_REGISTER, 0);
    }
}

bool step_by_row(struct walk *walk, const struct frame_row *row, struct caller *caller)
{
    const struct unwind_abi *abi = walk->abi;
    struct registers *registers = &caller->registers;
    struct rule return_address = row->registers[row->return_address];
    uint64_t cfa;
    uint64_t pc;

    if (row->return_address == REGISTER_PC && return_address.kind == RULE_SAME)
        return walk_fail(walk, WALK_BAD_RULE, 0);
    if (!find_cfa(walk, row, &cfa) || !recover(walk, row->return_address, return_address, cfa, &pc))
        return false;

    *registers = walk->registers;
    register_set(registers, abi->sp, cfa - abi->cfa_above_sp);

    /* A register that cannot be had matters only if a later frame asks for it. */
    for (unsigned i = 0; i < REGISTER_PC; i++) {
        uint64_t value;

        if (row->registers[i].kind == RULE_SAME)
            continue;
        if (recover(walk, i, row->registers[i], cfa, &value))
            register_set(registers, i, value);
        else if (i != abi->sp || row->is_signal_frame)
            register_forget(registers, i);
    }

    if (!row->is_signal_frame)
        register_forget(registers, abi->link);

    register_set(registers, REGISTER_PC, pc);
    caller->has_gap = false;
    caller->is_exact = row->is_signal_frame;
    caller->method = row->is_signal_frame ? METHOD_SIGNAL : (enum frame_method)row->source;
    return true;
}
