#include "base/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/runtime.h"

__attribute__((format(printf, 2, 0))) static void deliver(enum report_level level,
                                                          const char *format, va_list arguments)
{
    const struct reporter *reporter = runtime_current()->reporter;
    char message[8192];

    if (!reporter)
        return;

    vsnprintf(message, sizeof message, format, arguments);
    reporter->message(reporter, level, message);
}

void report_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    deliver(REPORT_NOTE, format, arguments);
    va_end(arguments);
}

void report_warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    deliver(REPORT_WARNING, format, arguments);
    va_end(arguments);
}

void report_progress(const char *activity, uint64_t done, uint64_t total)
{
    const struct reporter *reporter = runtime_current()->reporter;

    if (reporter && reporter->progress)
        reporter->progress(activity, done, total);
}

void report_progress_end(void)
{
    report_progress(NULL, 0, 0);
}

void report_out_of_memory(void)
{
    const struct reporter *reporter = runtime_current()->reporter;

    if (reporter)
        reporter->message(reporter, REPORT_FATAL, "out of memory");
    abort();
}
