/* How one thread came to its end: what the files that explain a crash share. */
#pragma once

#include "arch/access.h"
#include "inspect/calls.h"
#include "inspect/crash.h"

#define LONGEST_MESSAGE 4096

/* The space and the stack are borrowed. */
struct death {
    struct space *space;
    const struct stack *stack;

    /* Where the signal came: at the innermost frame, or at one that a handler interrupted. */
    size_t first;
    struct signal_info signal;
    struct registers registers;
    bool is_thumb;

    struct call_list calls; /* from `first` on, as far as any way of dying reaches */
};

void crash_set_cause(struct crash *crash, enum cause cause, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* fault.c */

/* What the instruction at the pc does. */
struct access death_access(const struct death *death);

/* For a signal that came with no siginfo: gives it the code and address that the registers show. */
bool death_infer_fault(struct death *death);

void explain_fault(struct crash *crash, const struct death *death);

/* signal_frame.c */

/* Moves `first`, the signal and the registers to the earliest fatal signal that has a handler
 * running. Without one, it leaves them and is false. */
bool death_find_handled_signal(struct death *death);

/* Each of these sets the cause, and is true, if the thread died in its way. */
bool explain_abort(struct crash *crash, const struct death *death);
bool explain_exception(struct crash *crash, const struct death *death);
bool explain_rust_panic(struct crash *crash, const struct death *death);
bool explain_go_panic(struct crash *crash, const struct death *death);

/* getter.c */

/* What a function that only picks a pointer out of its argument returns. 0 for any other. */
uint64_t evaluate_getter(struct space *space, uint64_t function, uint64_t argument);
