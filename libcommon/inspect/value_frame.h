/* What is known of one frame's registers, for the expressions that locate its variables. */
#pragma once

#include "inspect/value_scope.h"

/* It borrows all that it points to. */
struct value_frame {
    struct value_reader *reader;
    const struct stack *stack; /* NULL only for a global, where there is no thread */
    size_t depth;
    struct code_address code;
    struct debug_object *object;
    struct code_scopes *scopes; /* NULL for a global */

    /* A global has no registers. Nor has a function that left by a tail call. */
    bool has_registers;

    /* For the second of those: who called it, by the call site at that frame's own code. */
    const struct value_frame *caller;
};

/* False where no DWARF describes the function. */
bool frame_init(struct value_frame *frame, struct value_reader *reader, const struct stack *stack,
                size_t depth);

/*
 * These set the reader's reason when they fail. A call destroys the scratch registers, so an outer
 * frame has them only with `spares_scratch`: the compiler knew that the callee leaves them alone.
 */

bool frame_register(const struct value_frame *frame, uint64_t column, bool spares_scratch,
                    uint64_t *value);

/*
 * The bytes of a value of `size` bytes that any register holds, as they would lie in memory. `size`
 * is cut to what the register has. `bytes` has room for LARGEST_REGISTER.
 */
bool frame_register_bytes(const struct value_frame *frame, uint64_t column, bool spares_scratch,
                          uint8_t *bytes, size_t *size);

/* False for a scratch register. */
bool frame_preserves(const struct value_frame *frame, uint64_t column);

bool frame_cfa(const struct value_frame *frame, uint64_t *cfa);

/* The address of one of the DWARF's vaddrs. */
bool frame_address_of(const struct value_frame *frame, uint64_t vaddr, uint64_t *address);

/* The address of a thread-local variable, by its offset in the object's block. See value_tls.c. */
bool frame_tls_address(const struct value_frame *frame, uint64_t offset, uint64_t *address);

/* True when the frame was interrupted before its function had stored its arguments. */
bool frame_is_in_prologue(const struct value_frame *frame);
