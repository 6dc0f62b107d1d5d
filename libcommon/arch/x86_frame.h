/*
 * The frame of x86 code that has no CFI, found by following its branches and keeping track of the
 * stack pointer and the frame pointer. A call that never returns may lead this astray, so the
 * caller must check the return address that it finds.
 */
#pragma once

#include "base/cursor.h"

/* No more code than this is followed. */
#define X86_FLOW_REACH ((size_t)64 << 10)

struct x86_code {
    struct span bytes;
    size_t pc; /* an offset in the bytes */
    bool is_64;
    bool is_return_address;

    /* Where the bytes are more than one function, padding after a call shows that it ends one. */
    bool is_padded;

    size_t entry; /* the offset of the function's start, where that is known */
};

struct x86_frame {
    int32_t cfa_offset; /* from sp, or from the frame pointer; 0 when the frame is not known */
    int16_t saved_fp;   /* from the CFA; 0 when the register still has the caller's value */
    bool cfa_is_from_fp : 1;
    bool has_record : 1; /* the frame pointer leads to its saved value and the return address */
    bool has_lost_fp : 1;
};

/* By the way from the function's start to the pc. */
struct x86_frame x86_frame_by_prologue(struct x86_code code);

/* The same for a return address in 64-bit code, where the function's start must be sought. */
struct x86_frame x86_frame_by_likely_prologue(struct x86_code code);

/* By the way from the pc to a return. It needs no symbol. */
struct x86_frame x86_frame_by_epilogue(struct x86_code code);

/* False when the function at the pc surely cannot pass control to this range by tail calls. */
bool x86_may_jump_to(struct x86_code code, size_t start, size_t size);
