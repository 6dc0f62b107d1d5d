/* The checks by name, and a list of what they found. A list owns its messages. */
#pragma once

#include "base/text.h"

enum check {
    CHECK_UNREADABLE,
    CHECK_CORRUPT,
    CHECK_NO_BUILD_ID,
    CHECK_DUPLICATE_BUILD_ID,
    CHECK_NO_DEBUG_FILE,
    CHECK_DEBUG_MISMATCH,
    CHECK_DEBUGLINK_CRC,
    CHECK_NO_DWARF,
    CHECK_MISSING_ALTFILE,
    CHECK_DANGLING_LINK,
    CHECK_LOW_LINE_COVERAGE,
    CHECK_UNSTRIPPED,
    CHECK_ORPHAN_DEBUG_FILE,
    CHECK_PLT_UNRESOLVED,
    CHECK_MISSING_PROPERTY,
    CHECK_MISSING_LANDING_PAD,
    CHECK_OFFSET_MISMATCH,
    CHECK_UNSUPPORTED,
    CHECK_NOTHING_CHECKED,
    CHECK_LOW_UNWIND_COVERAGE,
    CHECK_UNUSED_OVERRIDE,
    CHECK_PRIVATE_DEBUG_FILE,
    CHECK_NO_SYMBOL_TABLE,
    CHECK_UNOPENED_ARCHIVE,
    CHECK_BUILD_PATH,
    CHECK_MISSING_SOURCE,
    CHECK_COUNT,
};

enum severity {
    SEVERITY_OFF, /* reported only if the user gives the check a severity */
    SEVERITY_WARNING,
    SEVERITY_DOUBTFUL_ERROR, /* a file is absent, but may be in a package that could not be read */
    SEVERITY_ERROR,
};

/* Why a finding does not count. The command decides that. */
enum excuse { EXCUSE_NONE, EXCUSE_IGNORED, EXCUSE_IN_BASELINE };

struct finding {
    enum check check;
    enum severity severity;
    char *message; /* what is wrong; how to fix it */
    enum excuse excuse;
};

struct findings {
    struct finding *items;
    size_t count, capacity;
};

struct check_spec {
    const char *name; /* as in "no-build-id" */
    enum severity usual_severity;
    const char *summary;
};

extern const struct check_spec check_specs[CHECK_COUNT];

bool check_from_name(struct text name, enum check *check);
const char *severity_name(enum severity severity);

void findings_add(struct findings *findings, enum check check, enum severity severity,
                  const char *format, ...) __attribute__((format(printf, 4, 5)));

/* `what` is the thing that we cannot read. */
void findings_add_unsupported(struct findings *findings, const char *what);
bool findings_have(const struct findings *findings, enum check check);
void findings_deinit(struct findings *findings);

/* Counts the things that one finding is about, and keeps the first few of their names. */
struct examples {
    size_t count;
    char list[512]; /* as in "a, b, c, ..." */
};

void examples_add(struct examples *examples, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
