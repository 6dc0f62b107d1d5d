/*
 * The values of variables, as text in the form that gdb gives them. They come from the DWARF
 * itself, which is opened on first need, and from untrusted memory: each is bounded in depth and
 * length, and one that is not certain is missing, with the reason.
 *
 * The stacks must have been read with `keeps_registers`. A reader serves its space's thread. The
 * texts that it gives last until its next call.
 */
#pragma once

#include "inspect/tail_calls.h"

struct shown_value {
    struct text name, type;
    struct text value;  /* unknown when it is missing */
    const char *reason; /* why it is missing */
    bool is_later;      /* some of it was read after a live process had run on */
};

/* It starts as zeros, and may serve many calls. The caller frees `items`. */
struct shown_values {
    struct shown_value *items;
    size_t count, capacity;
    size_t argument_count; /* they come first */
};

struct value_reader;

/* It borrows the finder, and that one's space. */
struct value_reader *value_reader_open(struct tail_call_finder *calls);

/* NULL is allowed. */
void value_reader_close(struct value_reader *reader);

/*
 * The variables of one function of a frame: 0 is the function itself, 1 is the one that is inlined
 * into it there, and so on. Locals come from the innermost block outward. False without DWARF.
 */
bool values_of_function(struct value_reader *reader, const struct stack *stack, size_t depth,
                        size_t inline_level, bool with_locals, struct shown_values *values);

#define ANY_DEPTH SIZE_MAX

/*
 * Evaluates a name with *, ., -> and [N]. The name is sought in the first stack, at `depth` or in
 * the innermost frame that has it; then among the globals; then, with ANY_DEPTH, in the other
 * stacks. A value that is missing is no error.
 */
bool value_of_expression(struct value_reader *reader, const struct stack_list *stacks, size_t depth,
                         const char *expression, struct shown_value *value, struct error *error);

/* The text that a global array holds, or a global pointer leads to: unquoted, and with no DWARF. */
bool value_of_string(struct value_reader *reader, const char *symbol, struct shown_value *value,
                     struct error *error);
