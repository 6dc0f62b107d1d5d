/*
 * The length and the fields of an x86 instruction: enough to follow a function's stack pointer,
 * and to find the address that a fault was at. Capstone would do it, but loading it takes longer
 * than walking every stack of a core.
 */
#pragma once

#include "base/cursor.h"

#define X86_LONGEST_INSTRUCTION 15

/* Registers, as instructions number them. */
enum { X86_SP = 4, X86_BP = 5, X86_NO_REGISTER = 0xff };

struct x86_instruction {
    uint8_t size;
    uint16_t opcode; /* its last byte, plus 0x100 for the map 0F, 0x200 for 0F38, and so on */
    uint8_t rex_b;   /* 8 or 0: to add to a register that the opcode holds */

    /* From the ModRM byte. Each is X86_NO_REGISTER where the instruction has none. */
    uint8_t reg;  /* or, in its low three bits, an extension of the opcode */
    uint8_t rm;   /* the other operand, when it is a register */
    uint8_t base; /* or when it is memory at a register plus a displacement, with no index */

    int64_t displacement, immediate;
    uint8_t operand_size; /* 2, 4 or 8, as the prefixes say */

    /* The memory operand, in full. The displacement is the one above. */
    struct {
        bool is_there, is_pc_relative;
        bool is_unusual; /* a segment, a short address or EVEX's scaling changes the sum */
        uint8_t base, index, shift;
    } memory;
};

/* False for bytes that are cut short, or that no compiler writes. */
bool x86_decode(struct span code, bool is_64, struct x86_instruction *instruction);
