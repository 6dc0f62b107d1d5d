#include "base/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const struct reporter *installed;

void report_install(const struct reporter *reporter)
{
    installed = reporter;
}

__attribute__((format(printf, 2, 0))) static void deliver(enum report_level level,
                                                          const char *format, va_list arguments)
{
    char message[8192];

    if (!installed)
        return;

    vsnprintf(message, sizeof message, format, arguments);
    installed->message(level, message);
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
    if (installed)
        installed->progress(activity, done, total);
}

void report_progress_end(void)
{
    report_progress(NULL, 0, 0);
}

void report_out_of_memory(void)
{
    if (installed)
        installed->message(REPORT_FATAL, "out of memory");
    abort();
}
