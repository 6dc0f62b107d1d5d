/* What each architecture's ABI says of stacks: all that the unwinder needs to tell them apart. */
#pragma once

#include "arch/prologue.h"
#include "arch/registers.h"

#define NO_REGISTER 0xff

/* Where a frame pointer leads. The offsets count from its value. */
struct frame_record {
    uint8_t pointer; /* the register */
    int8_t saved_pointer, return_address;
    int8_t caller_sp; /* or SP_UNKNOWN, where the record may lie anywhere in its frame */

    /* sp points to the caller's sp, and the return address counts from that. */
    bool is_back_chain;
};

#define SP_UNKNOWN INT8_MIN

/* The code that a signal handler returns to, and where the kernel saved the registers. */
struct sigreturn {
    const char *code;
    uint8_t code_size;
    uint8_t word_size;       /* of the ELF class that it serves, or 0 for either */
    uint16_t context_offset; /* from sp */
    const struct register_run *registers;
};

#define LONGEST_SIGRETURN 12

struct unwind_abi {
    uint8_t sp, fp;
    uint8_t link;          /* or NO_REGISTER, where a call pushes its return address */
    uint8_t result;        /* of a system call */
    uint8_t register_size; /* 0 when it is the size of an address */

    /* DWARF numbers below `numbered` stand for themselves. Either of the others may be 0: none. */
    uint8_t numbered, pc_column, extra_column;

    uint8_t cfa_above_sp;      /* how far the CFA lies above the caller's sp */
    uint16_t red_zone;         /* how far below sp a function may keep things */
    bool has_mode_bit;         /* bit 0 of a return address */
    bool has_signed_addresses; /* the top bits of a return address may be a signature */

    const struct frame_record *frame_records;
    size_t frame_record_count;
    const struct sigreturn *sigreturns; /* ends with no code */

    /* What the first function of a context or a thread returns to, where no rule says so. */
    struct text outermost_code[4];

    const struct prologue_reader *prologues; /* or NULL */

    const struct register_run *core_registers;  /* the order of pr_reg, in NT_PRSTATUS */
    const struct register_run *perf_registers;  /* by their bits in sample_regs_user */
    const struct register_run *float_registers; /* in NT_FPREGSET, where they may hold others */
    uint32_t vector_length_note;                /* gives the extra register; or 0 */

    uint8_t go_register;  /* holds the goroutine, or is NO_REGISTER */
    uint8_t go_link_room; /* what a call that the runtime injects takes to save the link register */
    bool go_saves_fp;     /* just below the return address */
};

extern const struct unwind_abi unwind_x86_64, unwind_i386, unwind_aarch64, unwind_arm, unwind_riscv,
    unwind_s390, unwind_ppc64;

/* The place in a struct registers of a DWARF register, or NO_REGISTER when it is not kept. */
static inline uint8_t unwind_register(const struct unwind_abi *abi, uint64_t column)
{
    if (column < abi->numbered)
        return (uint8_t)column;
    if (column == abi->pc_column)
        return REGISTER_PC;
    return column == abi->extra_column ? REGISTER_EXTRA : NO_REGISTER;
}
