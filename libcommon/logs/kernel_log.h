/*
 * The kernel's part in a batch of lines: its own reports, and the frames of its code that profilers
 * and tracers print. Each is decoded with the kernel of its own boot.
 */
#pragma once

#include "logs/kernel_decoder.h"

/* The type of disassemble_fault(). Only a command that sets one links a disassembler. */
typedef bool code_lister(uint16_t machine, struct span code, size_t fault, struct text newline,
                         struct buffer *out);

/* Set what comes before the blank line, and zero the rest. */
struct kernel_log {
    struct kernel_decoder decoder;
    bool is_expected;       /* the user has said that the log is a kernel's */
    code_lister *list_code; /* optional: for "Code:" lines */

    struct log_boots boots;
    uint64_t scanned_lines;
    bool has_reports; /* so far in this log */
    struct kernel_trace trace;
    struct kernel_frames frames;

    struct {
        struct kernel_entry *items;
        size_t count, capacity;
    } entries;
    size_t checked_count; /* how many of them the decoder has checked */
    bool is_kernel_stack; /* the verdict on the current stack of bare names */
    struct arena joined;
};

void kernel_log_deinit(struct kernel_log *log);

/* The next log has boots of its own. */
void kernel_log_end(struct kernel_log *log);

/* A panic prints its slide after the trace, so a regular file is scanned first, and rewound. */
bool kernel_log_scan_file(struct kernel_log *log, const struct line_reader *source,
                          struct error *error);

/* Lists the frames of the kernel's reports, and clears the keywords of their pieces. */
void kernel_log_scan(struct kernel_log *log, struct log_batch *batch);

/* Adds those of the resolver's frames that are the kernel's, and puts all in order. */
void kernel_log_add_traced(struct kernel_log *log, const struct log_batch *batch,
                           struct log_entries *entries);

/* Call it for each entry, in order, before decoding it. False when it proves to be user code. */
bool kernel_log_prepare(struct kernel_log *log, size_t number);

/* Appends the instructions of a "Code:" entry. */
void kernel_log_list_code(struct kernel_log *log, const struct kernel_entry *entry,
                          struct text newline, struct buffer *out);
