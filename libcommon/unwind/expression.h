/*
 * The stack machine of DWARF expressions, for both call-frame information and the locations of
 * variables. It knows the operations that compute. Its user supplies the registers and the memory,
 * and runs the operations that need debug entries.
 */
#pragma once

#include "base/cursor.h"

#define EXPRESSION_STACK_SIZE 64

/* Since DWARF 5 an operand may have a base type. Otherwise it is generic: as wide as an address. */
enum operand_kind { OPERAND_GENERIC, OPERAND_SIGNED, OPERAND_UNSIGNED, OPERAND_FLOAT };

struct operand {
    uint64_t bits;
    enum operand_kind kind;
    uint8_t size; /* 1 to 8 bytes; a float has 4 or 8 */
};

enum operation_result { OPERATION_DONE, OPERATION_FAILED, OPERATION_NOT_MINE };

struct evaluator;

/* A hook that fails keeps the cause in its own state. */
struct evaluator_hooks {
    bool (*read_register)(void *state, uint64_t column, uint64_t *value);
    bool (*read_memory)(void *state, uint64_t address, size_t size, uint64_t *value);

    /* Optional. It is offered each operation first, and reads the operands from `code`. */
    enum operation_result (*run_operation)(struct evaluator *evaluator, uint8_t opcode);
};

/* Set the first five, which are borrowed, and zero the rest. */
struct evaluator {
    const struct evaluator_hooks *hooks;
    void *state;
    struct cursor code; /* `failed` is set when the expression itself is malformed */
    uint8_t address_size;
    uint64_t bias; /* for DW_OP_addr */

    size_t count;
    struct operand stack[EXPRESSION_STACK_SIZE];
};

/* Runs to the end of the code, and leaves the result on the stack. */
bool evaluator_run(struct evaluator *evaluator);

/* These fail `code` when the stack is full, or empty. */
void evaluator_push(struct evaluator *evaluator, uint64_t bits);
void evaluator_push_typed(struct evaluator *evaluator, struct operand operand);
struct operand evaluator_pop(struct evaluator *evaluator);

/* The same number, in the kind and size of `type`. */
struct operand operand_convert(struct operand operand, struct operand type);
