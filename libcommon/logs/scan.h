/* Finds the frames in one line of a log. It opens no file, and takes time in step with the line. */
#pragma once

#include "logs/frame.h"

struct log_scanner {
    struct text line; /* without the blanks at its end */
    bool wants_bare;  /* a 0x number that is part of no frame is one too */

    size_t at, frame_end;
    bool is_numbered; /* a "#3" has gone by */
};

struct log_scanner log_scan_start(struct text line, bool wants_bare);

/* The frames come in order, and do not overlap. */
bool log_scan_next(struct log_scanner *scanner, struct log_frame *frame);
