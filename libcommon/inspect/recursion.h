/* Recursion in a stack, so that a long one can be shown in a few lines. */
#pragma once

#include "unwind/stacks.h"

/* From some frame on, `period` frames come `times` times in a row. */
struct repetition {
    size_t period, times;
};

/* Periods that have no room to come `least_times` times are not tried. */
struct repetition stack_repetition_at(const struct stack *stack, size_t first, size_t least_times);

/* The frames from the first to the last whose address comes often. It is empty without any. */
struct frame_span {
    size_t first, end;
};

struct frame_span stack_find_recursion(const struct stack *stack);

/* Appends how often the commonest functions come among some frames: "3 in parse, 2 in lex". */
void stack_add_tally(struct buffer *out, const struct stack *stack, struct frame_span span);
