/* A sample with its stack. It borrows its frames. */
#pragma once

#include "unwind/walk.h"

/* For a process, thread or processor that the recording does not give. */
#define SAMPLE_UNKNOWN UINT32_MAX

struct sample_frame {
    uint64_t address;
    uint32_t location;
    uint8_t method;   /* enum frame_method */
    bool follows_gap; /* a frame may be missing between this one and the one before it */
};

enum stack_end {
    STACK_WHOLE,
    STACK_CUT,
    STACK_UNSURE, /* no call chain was asked for, or nothing shows why it ends where it does */
};

/* Why a stack is cut, or has a gap. profile/stack_faults.c words each. */
enum stack_fault {
    FAULT_NONE,
    FAULT_COPY_TOO_SMALL,
    FAULT_NOT_COPIED,
    FAULT_NO_FILE,
    FAULT_NO_RULE,
    FAULT_DAMAGED,
    FAULT_NO_FRAME_POINTER,
    FAULT_MAX_STACK,
    FAULT_LBR_DEPTH,
    FAULT_NO_USER_PART,
    FAULT_LOST_CALLER, /* this and the next two leave a gap */
    FAULT_UNPROVEN_CALLER,
    FAULT_SKID,
    FAULT_UNEXPLAINED, /* for STACK_UNSURE */
    FAULT_COUNT,
};

struct sample {
    uint32_t pid, thread, cpu;
    uint32_t name;       /* the thread's, in the profile's table; or TASK_NO_NAME */
    uint32_t event;      /* whose record it was: in a group, the leader */
    uint32_t counted_as; /* the event that was chosen when it was read */
    uint64_t time, period;

    enum stack_end end;
    enum stack_fault cut, gap;
    struct sample_frame *frames; /* the innermost first */
    size_t frame_count;

    /* A sample that is only counted may have just the locations of its outer frames. */
    const uint32_t *outer;
    size_t outer_count;

    struct sleep *sleep; /* for off_cpu.c, when its period is still to come */
};

static inline bool sample_is_complete(const struct sample *sample)
{
    return sample->end == STACK_WHOLE && !sample->gap;
}

static inline void sample_set_cut(struct sample *sample, enum stack_fault cause)
{
    sample->end = !cause ? STACK_WHOLE : cause == FAULT_UNEXPLAINED ? STACK_UNSURE : STACK_CUT;
    sample->cut = cause;
}
