/* The ways from a frame to its caller. For the files of this folder alone. */
#pragma once

#include "unwind/walk.h"

/* What a step found. Its pc is as it was stored, and may be 0. */
struct caller {
    struct registers registers;
    enum frame_method method;
    bool is_exact; /* it was interrupted, and made no call */
    bool has_gap;  /* a frame may lie between it and the current one */
};

/* A step that fails says why in the walk's `end`. */
static inline bool walk_fail(struct walk *walk, enum walk_end end, uint64_t address)
{
    walk->end = end;
    walk->end_address = address;
    return false;
}

bool walk_read_slowly(struct walk *walk, uint64_t address, size_t size, uint64_t *value);

static inline bool walk_read(struct walk *walk, uint64_t address, size_t size, uint64_t *value)
{
    return window_read(walk->window, address, size, walk->start.target.big_endian, value) ||
           walk_read_slowly(walk, address, size, value);
}

static inline bool walk_register(struct walk *walk, unsigned number, uint64_t *value)
{
    if (!register_is_known(&walk->registers, number))
        return walk_fail(walk, WALK_NO_REGISTER, 0);

    *value = walk->registers.values[number];
    return true;
}

/*
 * gcc's rules go on saying where a register was saved after the epilogue has popped it. That is
 * below sp, which a profile does not copy, and the register has its value back.
 */
static inline bool was_popped(const struct walk *walk, uint64_t slot)
{
    return walk->depth == 1 && slot < walk->start.stack.start;
}

static inline void register_forget(struct registers *registers, unsigned number)
{
    if (number < REGISTER_COUNT)
        registers->known &= ~(UINT64_C(1) << number);
}

/* What lies at a return address. The site lasts until the next lookup. */
struct site *walk_site(struct walk *walk, uint64_t stored_address, bool is_exact);

bool step_by_row(struct walk *walk, const struct frame_row *row, struct caller *caller);

/* For a row with a role in Go's runtime. */
bool step_in_go_runtime(struct walk *walk, const struct frame_row *row, struct caller *caller);

bool step_by_sigreturn(struct walk *walk, struct caller *caller);

/* For a frame that was interrupted: is the return address still where the call left it? */
bool step_by_call(struct walk *walk, struct caller *caller);

bool step_by_frame_pointer(struct walk *walk, struct caller *caller);

/* False, with no cause, where the machine or the code does not allow it. */
bool step_by_prologue(struct walk *walk, struct caller *caller);

/* For x86: by following the code, from its function's start or on to a return. */
bool step_by_flow(struct walk *walk, struct caller *caller);

bool walk_is_x86(const struct walk *walk);

/* True when the code before the address is a call, or is code that we cannot read. */
bool walk_follows_call(struct walk *walk, uint64_t address);

/* True when the call before `from` went straight to the current function. */
bool walk_was_called_from(const struct walk *walk, const struct site *from);

/* True when some word of the stack in this range may be a return address. */
bool walk_finds_return_address(struct walk *walk, uint64_t start, uint64_t end);

/* For a thread's first frame: has clone only just returned in it? */
bool walk_is_in_newborn(const struct walk *walk);

/* For a return address that is 0 or follows no call: was the stack made so, or was it damaged? */
bool walk_is_at_origin(struct walk *walk, uint64_t return_address, bool was_in_register);
