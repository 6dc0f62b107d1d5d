/*
 * A whole kernel log. It tells its release and its slide after the lines that need them, so it is
 * scanned ahead: a file to its end, and a pipe as far as it can be read without waiting.
 */
#pragma once

#include "logs/kernel_decoder.h"

/* Set what comes before the blank line, and zero the rest. */
struct kernel_log {
    struct kernel_decoder decoder;
    struct buffer *out;
    void (*end_line)(void); /* `out` may be emptied */

    struct log_boots boots;
    uint64_t scanned_lines;
    struct {
        struct held_line *items;
        size_t count, capacity;
    } held;
    struct arena held_text;
};

void kernel_log_deinit(struct kernel_log *log);

/* If the reader has a regular file, scans it, and goes back. Call it before the first line. */
bool kernel_log_scan_file(struct kernel_log *log, const struct line_reader *source,
                          struct error *error);

/* Lines are held back. Flush before waiting for more, and at the end. */
void kernel_log_add(struct kernel_log *log, const struct line *line, uint64_t number);
void kernel_log_flush(struct kernel_log *log);
