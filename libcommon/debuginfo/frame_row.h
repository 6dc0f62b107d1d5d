/*
 * The one form of unwind rule, whatever it was read from: for a range of vaddrs, how to get the
 * frame's address (the CFA), and where the caller's registers are. It borrows from its table.
 */
#pragma once

#include "arch/arch.h"

/* What a binary's tables are written for. */
struct frame_target {
    const struct arch *arch;
    bool is_64, big_endian;
};

/* A table's bytes, and where they are loaded. */
struct frame_table {
    uint64_t vaddr;
    struct span bytes;
};

enum rule_kind {
    RULE_SAME, /* the register keeps its value */
    RULE_UNDEFINED,
    RULE_AT_OFFSET, /* it is saved at CFA + offset */
    RULE_IS_OFFSET,
    RULE_IN_REGISTER, /* it is `base` + offset */
    RULE_AT_EXPRESSION,
    RULE_IS_EXPRESSION,
};

struct rule {
    uint8_t kind;
    uint8_t base; /* a register, or NO_REGISTER for one that is not kept */
    uint32_t expression_size;
    union {
        int64_t offset;
        const uint8_t *expression;
    };
};

enum rule_source { RULES_EH_FRAME, RULES_DEBUG_FRAME, RULES_EXIDX, RULES_GO };

/* The functions of Go's runtime that do not simply return to their callers. */
enum go_role {
    GO_PLAIN,
    GO_OUTERMOST,
    GO_WRITES_SP, /* in a way that its table does not describe */
    GO_INJECTED,  /* its caller was interrupted, and made no call */
    GO_SYSTEMSTACK,
    GO_MORESTACK,
    GO_CALL_TO_C,
    GO_CALL_FROM_C,
};

struct frame_row {
    uint64_t start, end;
    uint64_t function_start; /* of the entry that the row is from */
    enum rule_source source;
    enum go_role go_role;
    bool is_signal_frame; /* its caller was interrupted */

    uint8_t return_address; /* the register whose rule gives it */
    struct rule cfa;        /* RULE_IN_REGISTER or RULE_IS_EXPRESSION */
    struct rule registers[REGISTER_COUNT];

    /* Only for .eh_frame and .debug_frame: what cfi_find_rule() needs for any other register. */
    struct cfi *cfi;
    uint64_t cfi_vaddr;
};

static inline struct rule rule_with_offset(enum rule_kind kind, uint8_t base, int64_t offset)
{
    return (struct rule){.kind = (uint8_t)kind, .base = base, .offset = offset};
}

typedef void range_visitor(void *argument, uint64_t start, uint64_t end);
