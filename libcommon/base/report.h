/*
 * The one way for libcommon to speak. It prints nothing itself: warnings, notes and progress go to
 * the context's reporter (base/runtime.h), and are dropped when there is none. Any thread may call.
 */
#pragma once

#include <stdint.h>

enum report_level {
    REPORT_NOTE,    /* shown under -v: where a file was looked for, which one was used */
    REPORT_WARNING, /* the answer is poorer than it could be, and the user should know why */
    REPORT_FATAL,   /* the reporter ends the process */
};

struct reporter {
    void (*message)(const struct reporter *self, enum report_level level, const char *message);
    void (*progress)(const char *activity, uint64_t done, uint64_t total); /* or NULL */
};

void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void report_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Cheap enough to call often. A total of 0 means that it is not known. */
void report_progress(const char *activity, uint64_t done, uint64_t total);
void report_progress_end(void);

_Noreturn void report_out_of_memory(void);
