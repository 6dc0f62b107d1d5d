/* Formats a resolved frame, in the style of its form. */
#pragma once

#include "index/answer.h"
#include "logs/frame.h"

struct log_naming {
    bool no_inlines, no_demangle, short_names;
};

struct text log_shown_name(struct log_naming naming, struct text name);

struct log_answer {
    const struct log_frame *frame;
    const struct resolution *resolution;
    uint64_t vaddr;

    struct text indentation, line; /* the frame's line, in two parts and without its ending */
    struct text newline;           /* what to end an added line with */
    bool may_add_lines;

    /* perf has given each function its own line, and this is the one for that frame, from 1. */
    size_t only_frame;

    struct log_naming naming;
};

/* Appends what takes the place of the frame's text. */
void log_write_answer(struct buffer *out, const struct log_answer *answer);
