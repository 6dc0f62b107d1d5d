/* A sample with its stack. It borrows its frames. */
#pragma once

#include "unwind/walk.h"

struct sample_frame {
    uint64_t address;
    uint32_t location;
    enum frame_method method;
};

enum stack_end {
    STACK_WHOLE,
    STACK_CUT,
    STACK_UNSURE, /* no call chain was asked for, or nothing shows why it ends where it does */
};

struct sample {
    uint32_t pid, thread;
    uint32_t name; /* the thread's, in the profile's table; or TASK_NO_NAME */
    uint32_t event;
    uint64_t time, period;

    enum stack_end end;
    struct sample_frame *frames; /* the innermost first */
    size_t frame_count;
};
