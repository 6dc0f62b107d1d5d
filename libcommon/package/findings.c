#include "package/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"

#define MOST_EXAMPLES 4
#define LONGEST_EXAMPLE 120

const char *check_name(enum check check)
{
    static const char *const names[CHECK_COUNT] = {
        [CHECK_UNREADABLE] = "unreadable",
        [CHECK_CORRUPT] = "corrupt",
        [CHECK_NO_BUILD_ID] = "no-build-id",
        [CHECK_DUPLICATE_BUILD_ID] = "duplicate-build-id",
        [CHECK_NO_DEBUG_FILE] = "no-debug-file",
        [CHECK_DEBUG_MISMATCH] = "debug-mismatch",
        [CHECK_DEBUGLINK_CRC] = "debuglink-crc",
        [CHECK_NO_DWARF] = "no-dwarf",
        [CHECK_MISSING_ALTFILE] = "missing-altfile",
        [CHECK_DANGLING_LINK] = "dangling-link",
        [CHECK_LOW_LINE_COVERAGE] = "low-line-coverage",
        [CHECK_UNSTRIPPED] = "unstripped",
        [CHECK_ORPHAN_DEBUG_FILE] = "orphan-debug-file",
        [CHECK_PLT_UNRESOLVED] = "plt-unresolved",
        [CHECK_MISSING_PROPERTY] = "missing-property",
        [CHECK_MISSING_LANDING_PAD] = "missing-landing-pad",
        [CHECK_OFFSET_MISMATCH] = "offset-mismatch",
        [CHECK_UNSUPPORTED] = "unsupported",
        [CHECK_NOTHING_CHECKED] = "nothing-checked",
        [CHECK_LOW_UNWIND_COVERAGE] = "low-unwind-coverage",
        [CHECK_UNUSED_OVERRIDE] = "unused-override",
    };

    return names[check];
}

bool check_from_name(struct text name, enum check *check)
{
    for (*check = 0; *check < CHECK_COUNT; ++*check) {
        if (text_is(name, check_name(*check)))
            return true;
    }
    return false;
}

const char *severity_name(enum severity severity)
{
    return severity == SEVERITY_ERROR ? "error" : "warning";
}

void findings_add(struct findings *findings, enum check check, enum severity severity,
                  const char *format, ...)
{
    va_list arguments;
    char *message;

    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        report_out_of_memory();
    va_end(arguments);

    *ARRAY_PUSH(findings) = (struct finding){check, severity, message};
}

void findings_add_unsupported(struct findings *findings, const char *what)
{
    findings_add(findings, CHECK_UNSUPPORTED, SEVERITY_WARNING,
                 "%s; elfbox cannot read that, so it was not checked, and may well be sound", what);
}

bool findings_have(const struct findings *findings, enum check check)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].check == check)
            return true;
    }
    return false;
}

void findings_deinit(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        free(findings->items[i].message);
    free(findings->items);
    *findings = (struct findings){0};
}

void examples_add(struct examples *examples, const char *format, ...)
{
    char example[LONGEST_EXAMPLE] = "...";
    va_list arguments;

    if (++examples->count > MOST_EXAMPLES + 1)
        return;

    va_start(arguments, format);
    if (examples->count <= MOST_EXAMPLES)
        vsnprintf(example, sizeof example, format, arguments);
    va_end(arguments);

    size_t used = strlen(examples->list);

    snprintf(examples->list + used, sizeof examples->list - used, "%s%s", used ? ", " : "",
             example);
}
