/* The kernel's log, out of a dump. VMCOREINFO describes its buffer, so this needs no symbols. */
#pragma once

#include "dump/memory.h"

/*
 * Appends the lines as dmesg prints them, oldest first, with control characters escaped. After a
 * failure, `log` has the records that could be read.
 */
bool dump_read_log(struct dump_memory *memory, struct buffer *log, struct error *error);

/* What a log says of its last crash. The texts are borrowed from it, and may be unknown. */
struct crash_words {
    struct text oops, panic; /* the first line of each */

    /* From "CPU: 0 PID: 1 Comm: init", in the crash's report. */
    bool has_task;
    uint64_t cpu, pid;
    struct text comm;
};

struct crash_words find_crash_words(struct text log);
