/*
 * Finds the frames in the lines of a log, by one table of forms, and sorts them into stacks. It
 * opens no file, and takes linear time. To add a form, write a parser, declare it in parsers.h, and
 * give it a row in forms.c. Its lines must contain a word from keywords.c.
 */
#pragma once

#include "logs/frame.h"

enum log_list { LIST_NONE, LIST_BACKTRACE, LIST_BPF_MAP, LIST_GOROUTINE };

/* Set the first two, and zero the rest. */
struct log_scanner {
    bool wants_bare;       /* a 0x number that is part of no frame is one too */
    bool return_addresses; /* and is a return address */

    /* The line at hand, without the blanks at its end, and its neighbours where they are known. */
    struct text line, above, below;
    unsigned keywords;
    size_t at, frame_end, indentation;
    bool is_indented, is_exact_heading;
    bool is_numbered; /* a "#3" has gone by */
    uint64_t depth;
    bool lists_addresses; /* "@ 0x1 0x2" */

    /* What earlier lines said. */
    enum log_list list;
    bool next_is_exact, after_signal;
    bool follows_entry; /* the line above was indented, or an address */
    bool above_had_frame, stack_is_open;
    uint64_t fault_address;
    struct log_frame last; /* its texts are no longer valid */
    bool last_enters_kernel;
};

/* Call it for every line, even one without keywords. */
void log_scan_line(struct log_scanner *scanner, struct text line, unsigned keywords);

/* The frames come in order, and do not overlap. */
bool log_scan_next(struct log_scanner *scanner, struct log_frame *frame);

/* True for a name of the code that a signal handler returns to. */
bool is_trampoline_name(struct text name);

/* The kernel's own reports, which logs/kernel_line.h reads, go by this name. */
#define KERNEL_FORM_NAME "kernel"
