/*
 * What one instruction was about to do, given its registers: above all, which memory it reaches.
 * That names the address of a fault where the kernel or qemu-user did not. It knows the loads and
 * stores that compilers commonly write, and says nothing of any other instruction.
 */
#pragma once

#include "arch/arch.h"

#define LONGEST_INSTRUCTION 15

enum instruction_kind {
    INSTRUCTION_OTHER,
    INSTRUCTION_TRAP, /* placed to stop the program, as by __builtin_trap() */

    /* On x86 alone, where these fault by themselves. */
    INSTRUCTION_DIVIDE,
    INSTRUCTION_RETURN,
    INSTRUCTION_JUMP, /* or a call, through a register or memory */
    INSTRUCTION_HALT,
};

struct access {
    enum instruction_kind kind;

    bool reaches_no_memory; /* false where that is not known */
    size_t address_count;
    uint64_t addresses[2];
    bool has_null_base; /* the first is a register that holds 0, plus a constant */

    /* The divisor or the target, when it is in a register. Otherwise it is at the first address. */
    bool has_operand;
    uint64_t operand;
    uint8_t operand_size;
};

struct access_site {
    const struct arch *arch;
    bool is_64, big_endian, is_thumb;
    const struct registers *registers;
    struct span code; /* from the pc on */
};

struct access instruction_access(const struct access_site *site);
