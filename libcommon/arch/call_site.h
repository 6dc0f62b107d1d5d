/*
 * What the instructions at and before an address say of the frame that it is. They are known by
 * their forms alone, with no disassembly from the function's start, so a "yes" is only likely.
 */
#pragma once

#include "arch/arch.h"

#define LONGEST_CALL 8

enum call_kind {
    CALL_UNKNOWN, /* the code is missing, or we do not know its machine's calls */
    CALL_NONE,
    CALL_INDIRECT,
    CALL_DIRECT,
};

struct call {
    enum call_kind kind;
    uint64_t target; /* of a direct one */
};

/* The call that returns to `vaddr`. `code` is up to LONGEST_CALL bytes that end there. */
struct call call_before(uint16_t machine, bool big_endian, struct span code, uint64_t vaddr);

/* The trampoline that a signal handler returns to, if `code` starts with one. */
const struct sigreturn *find_sigreturn(const struct arch *arch, bool is_64, struct span code);

/* The same, for a caller that knows only the machine. */
bool code_is_sigreturn(uint16_t machine, struct span code);

/* These take a function from its start up to some instruction, and are true when unsure. */
bool code_may_set_frame_pointer(uint16_t machine, struct span code);
bool x86_code_may_move_sp(struct span code);

/* From the system call's number to the branch that tells parent from child. */
#define CLONE_CODE_SIZE 64

/* `code` is that many bytes, which end at the pc. */
bool x86_code_has_just_cloned(struct span code, bool is_64);
