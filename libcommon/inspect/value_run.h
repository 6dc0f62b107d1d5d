/* One run of a location's expression. For value_location.c and value_operations.c alone. */
#pragma once

#include "inspect/value_location.h"

enum piece_place { IN_MEMORY, IN_REGISTER, ON_THE_STACK, IN_THE_DWARF, IMPLICIT_POINTER };

/*
 * What cannot be had counts as 0, and the run goes on with `failure` set. So one piece of a
 * variable that is gone does not cost the others.
 */
struct location_run {
    struct value_reader *reader;
    const struct value_frame *frame; /* NULL for a virtual base */
    struct open_unit *unit;
    bool spares_scratch;

    /* Of the current piece. */
    const char *failure;
    enum piece_place place;
    uint64_t column;
    struct span bytes;
    struct implicit_pointer pointer;

    uint64_t size; /* of the variable */
    struct contents *contents;
    uint64_t bits_done;
};

static inline bool note(struct location_run *run, bool succeeded)
{
    if (!succeeded && !run->failure)
        run->failure = run->reader->reason;
    return succeeded;
}

/* The evaluator's hook. `state` is the run. */
bool run_read_memory(void *state, uint64_t address, size_t size, uint64_t *value);

/* DWARF 5's name for an operation that began as GNU's. */
uint8_t standard_opcode(uint8_t opcode);

/* Each of these reads its operands from the evaluator's code. */
bool read_entry_reference(struct evaluator *evaluator, Dwarf_Die *die);
struct operand run_typed(struct evaluator *evaluator, uint8_t opcode);
void push_entry_value(struct evaluator *evaluator, uint8_t opcode);
void push_variable_value(struct evaluator *evaluator);
