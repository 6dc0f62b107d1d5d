/* Threads share most of their frames. So each frame is put into words once, and then copied. */
#pragma once

#include "unwind/stacks.h"

/* All zero is an empty one. */
struct frame_memo {
    struct text_map places; /* in `words`: the start in the upper half, and the size in the lower */
    struct buffer words;
};

void frame_memo_deinit(struct frame_memo *memo);

/* What was kept for a frame with the same address, neighbours and method. It may be unknown. */
struct text frame_memo_find(const struct frame_memo *memo, const struct stack *stack, size_t depth);

void frame_memo_keep(struct frame_memo *memo, const struct stack *stack, size_t depth,
                     struct text words);
