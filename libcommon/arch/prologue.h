/*
 * What a function's first instructions did to the stack. On 32-bit ARM, and on RISC-V before gcc
 * 13, the C library has rules only for what an exception may pass through: none for abort(), or for
 * a thread's start.
 */
#pragma once

#include "base/cursor.h"

/* Compilers mix a prologue with what follows it, but not for long. */
#define MOST_PROLOGUE_INSTRUCTIONS 80

/* Only a return address has the bit. */
enum code_mode { MODE_BIT_CLEAR, MODE_BIT_SET, MODE_UNKNOWN };

/* Distances count down from the caller's sp. */
struct prologue {
    uint32_t size; /* down to sp */
    bool is_size_unknown;
    uint32_t saved[16]; /* down to where each register was stored, or 0 */

    uint8_t frame_pointer; /* or 0 */
    uint32_t size_above_frame_pointer;
};

/* In both, `code` runs up to the frame's address. */
struct prologue_reader {
    /* `code` starts with the function. */
    void (*read)(struct span code, enum code_mode mode, struct prologue *prologue);

    /* Finds where the last prologue in `code` starts. */
    bool (*find)(struct span code, enum code_mode mode, size_t *start);
};

extern const struct prologue_reader arm_prologues, riscv_prologues;
