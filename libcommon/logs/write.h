/* How the filter words a frame that it has resolved. */
#pragma once

#include "index/answer.h"
#include "logs/frame.h"

/* How a bare address stands in its line. */
enum bare_setting { BARE_IN_PROSE, BARE_ALONE, BARE_FOLDED };

struct log_answer {
    const struct log_frame *frame;
    const struct resolution *resolution;
    uint64_t vaddr;

    struct text indentation, line; /* the frame's line, in two parts and without its ending */
    struct text newline;           /* what to end an added line with */
    enum bare_setting setting;

    bool no_inlines;
    bool no_demangle, short_names;
};

/* Appends what takes the place of the frame's text. */
void log_write_answer(struct buffer *out, const struct log_answer *answer);
