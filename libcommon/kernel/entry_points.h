/* The functions through which the kernel is entered, and at which its stacks begin. */
#pragma once

#include "base/text.h"

enum entry_point {
    ENTRY_NONE,
    ENTRY_OUTERMOST,   /* at or near the bottom of a kernel stack */
    ENTRY_FIRST_FRAME, /* nothing called it: a task or a processor starts here */
    ENTRY_FROM_USER,   /* the next frame is user code's, at the instruction that trapped */
    ENTRY_INTERRUPT,   /* the next frame is the interrupted instruction, not a return address */
};

enum entry_point kernel_entry_point(struct text function);
