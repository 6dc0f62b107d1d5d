/*
 * Why a process died: the cause, the thread and the frame that are to blame, and a signature that
 * the cores of one bug share. It states only what the core shows, and otherwise says "unknown".
 */
#pragma once

#include "inspect/python.h"
#include "inspect/signal_info.h"

/* How much of a stack the cause and the signature come from, whatever is to be printed. */
#define CRASH_FRAMES 4096

enum cause {
    CAUSE_UNKNOWN,
    CAUSE_NULL_POINTER,
    CAUSE_BAD_ADDRESS,
    CAUSE_STACK_OVERFLOW,
    CAUSE_READ_ONLY,
    CAUSE_NOT_EXECUTABLE,
    CAUSE_PAST_END_OF_FILE,
    CAUSE_MISALIGNED,
    CAUSE_GENERAL_PROTECTION,
    CAUSE_HARDWARE_ERROR,
    CAUSE_DIVISION_BY_ZERO,
    CAUSE_ARITHMETIC,
    CAUSE_ILLEGAL_INSTRUCTION,
    CAUSE_TRAP,
    CAUSE_SECCOMP,
    CAUSE_RESOURCE_LIMIT,
    CAUSE_SENT,
    CAUSE_RAISED,
    CAUSE_ASSERTION,
    CAUSE_HEAP_CORRUPTION,
    CAUSE_STACK_SMASHING,
    CAUSE_BUFFER_OVERFLOW,
    CAUSE_EXCEPTION,
    CAUSE_PANIC,
    CAUSE_ABORT,
};

/* "null_pointer", and so on. NULL for the unknown one. */
const char *cause_name(enum cause cause);

/* All zero is no crash. It owns its strings, and any of them may be NULL. */
struct crash {
    uint32_t thread; /* that caused it */
    enum cause cause;
    char *text; /* the cause, as a sentence. Every crash has one. */

    struct signal_info signal; /* that ended the process */
    uint32_t signalled_thread; /* another thread, where a handler passed the signal on */

    /* What a handler was called for, before it ended the process. Without one, its number is 0. */
    struct signal_info first_fault;
    struct registers fault_registers;

    char *abort_message; /* glibc's */
    char *exception_type, *exception_message;

    bool has_culprit;
    size_t culprit;         /* the depth of its frame */
    size_t culprit_inlined; /* which of the functions there, from 0 for the innermost */
    char *signature;
    bool is_signature_cut; /* the walk ended before it had all its functions */
};

void crash_deinit(struct crash *crash);

static inline bool crash_happened(const struct crash *crash)
{
    return crash->signal.number || crash->cause;
}

/*
 * Leaves it empty unless the space is the core of a process that a signal killed. `whole` spares it
 * a walk: it is every thread's uncut stack, or NULL. It may find the interpreter, for `python`.
 */
void crash_explain(struct crash *crash, struct space *space, const struct stack_list *whole,
                   struct python *python);

/* Once the cause is set: finds the culprit from the frame `first` on, and makes the signature. */
void crash_sign(struct crash *crash, const struct stack *stack, size_t first);

/* The same, with the tail calls that a space shows, and with interpreted frames. */
void crash_sign_with_script(struct crash *crash, struct space *space, const struct stack *stack,
                            size_t first, const struct script *script);

/* The names that a signature would give for where a thread stands. The caller frees them. */
char *stack_signature(struct space *space, const struct stack *stack);
