/*
 * Copies a log through, resolving the frames in it. Any byte that is no part of a frame, and any
 * frame that cannot be resolved, comes out as it went in. elf-sym-filter(7) lists the forms.
 */
#pragma once

#include "base/line_reader.h"
#include "logs/modules.h"
#include "logs/objects.h"

/* What the previous frame says about the next one. */
struct log_stack {
    bool in_call_chain;   /* perf's */
    bool inlines_given;   /* perf has listed the functions inlined into the next frame */
    bool next_is_exact;   /* a signal came there */
    bool in_address_list; /* the previous line was indented, or a bare address */
    uint64_t top_address;
};

/* Set what comes before the blank line, and zero the rest. */
struct log_filter {
    struct log_objects objects;
    bool no_inlines, no_demangle, short_names;
    bool return_addresses;                    /* every bare address is one */
    void (*miss)(const struct error *reason); /* optional: a frame is left as it was */

    struct log_modules modules;
    struct log_stack stack;
    struct buffer held; /* a frame of eu-stack, whose build ID may be on the next line */
    struct text_map reasons_given;
    struct resolution resolution;
};

void log_filter_deinit(struct log_filter *filter);

/* Appends what the line becomes. One line may be held back until the next call, or a flush. */
void log_filter_line(struct log_filter *filter, const struct line *line, struct buffer *out);
void log_filter_flush(struct log_filter *filter, struct buffer *out);
