/*
 * The frames in one line of a kernel log, whatever dmesg, syslog, a console or a mail reader has
 * put before it. It may be many lines that have lost their newlines. The texts are borrowed from
 * it.
 */
#pragma once

#include "kernel/query.h"

struct kernel_frame {
    struct kernel_query query;
    struct text text;   /* as the log spells it */
    bool is_unreliable; /* marked with a ?: found on the stack, but not part of the call chain */
};

/* All zero is an empty list. The caller frees the items. */
struct kernel_frames {
    struct kernel_frame *items;
    size_t count, capacity;
    bool lost_newlines;
};

/* What earlier lines said that decides how a frame is read. All zero is the start of a log. */
struct kernel_trace {
    uint64_t program_counter; /* a hash of the last one, or 0 */
    bool next_is_exact, had_lost_newlines;
    uint16_t machine; /* by the name of the last program counter, or 0 */
};

/* Replaces the list's frames. */
void kernel_line_frames(struct kernel_trace *context, struct text line,
                        struct kernel_frames *frames);
