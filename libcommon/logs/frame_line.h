/* A frame as profilers write it: a build ID or a path, then blanks, a comma or +, then a number. */
#pragma once

#include "base/text.h"

#define FRAME_LONGEST_ID 512

struct frame_line {
    char build_id[FRAME_LONGEST_ID + 1]; /* lower case; empty when there is a path instead */
    struct text path;                    /* borrowed from the line */
    bool is_address; /* the ID is all zeros, so the number is a run-time address */
    uint64_t number;
};

/* NULL, or what is wrong with the line. */
const char *frame_line_parse(struct text line, struct frame_line *frame);
