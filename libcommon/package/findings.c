#include "package/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

#define MOST_EXAMPLES 4
#define LONGEST_EXAMPLE 120

const struct check_spec check_specs[CHECK_COUNT] = {
    [CHECK_UNREADABLE] = {"unreadable", SEVERITY_ERROR,
                          "a file cannot be opened, or is over a limit"},
    [CHECK_CORRUPT] = {"corrupt", SEVERITY_ERROR,
                       "an ELF file, its DWARF or a package is truncated or malformed"},
    [CHECK_NO_BUILD_ID] = {"no-build-id", SEVERITY_ERROR, "a binary has no build ID"},
    [CHECK_DUPLICATE_BUILD_ID] = {"duplicate-build-id", SEVERITY_ERROR,
                                  "two different binaries have one build ID"},
    [CHECK_NO_DEBUG_FILE] = {"no-debug-file", SEVERITY_ERROR,
                             "a stripped binary has no debug file where debuggers look"},
    [CHECK_DEBUG_MISMATCH] = {"debug-mismatch", SEVERITY_ERROR,
                              "a debug file is of another build than its binary"},
    [CHECK_DEBUGLINK_CRC] = {"debuglink-crc", SEVERITY_ERROR,
                             "a debug file changed after the debuglink was added"},
    [CHECK_NO_DWARF] = {"no-dwarf", SEVERITY_ERROR, "a debug file has no line table"},
    [CHECK_MISSING_ALTFILE] = {"missing-altfile", SEVERITY_ERROR,
                               "a dwz, .dwo or .dwp file is not where debuggers look"},
    [CHECK_DANGLING_LINK] = {"dangling-link", SEVERITY_ERROR,
                             "a link in a .build-id folder leads nowhere"},
    [CHECK_LOW_LINE_COVERAGE] = {"low-line-coverage", SEVERITY_WARNING,
                                 "too little of the code has source lines"},
    [CHECK_UNSTRIPPED] = {"unstripped", SEVERITY_WARNING, "a binary still holds its DWARF"},
    [CHECK_ORPHAN_DEBUG_FILE] = {"orphan-debug-file", SEVERITY_WARNING,
                                 "a debug file belongs to no binary in the set"},
    [CHECK_PLT_UNRESOLVED] = {"plt-unresolved", SEVERITY_WARNING, "a PLT stub cannot be named"},
    [CHECK_MISSING_PROPERTY] = {"missing-property", SEVERITY_ERROR,
                                "a binary lacks a required protection, or frame pointers"},
    [CHECK_MISSING_LANDING_PAD] =
        {"missing-landing-pad", SEVERITY_WARNING,
         "a binary is marked IBT or BTI, but a function lacks its landing pad"},
    [CHECK_OFFSET_MISMATCH] = {"offset-mismatch", SEVERITY_ERROR,
                               "a binary is not as its record says"},
    [CHECK_UNSUPPORTED] = {"unsupported", SEVERITY_WARNING,
                           "a file is in a form that elfbox cannot check"},
    [CHECK_NOTHING_CHECKED] = {"nothing-checked", SEVERITY_WARNING, "the operands hold no binary"},
    [CHECK_LOW_UNWIND_COVERAGE] = {"low-unwind-coverage", SEVERITY_WARNING,
                                   "too little of the code has unwind rules"},
    [CHECK_UNUSED_OVERRIDE] = {"unused-override", SEVERITY_WARNING,
                               "a line of an overrides file matches no finding"},
    [CHECK_PRIVATE_DEBUG_FILE] = {"private-debug-file", SEVERITY_WARNING,
                                  "an ordinary user may not open a debug file"},
    [CHECK_NO_SYMBOL_TABLE] = {"no-symbol-table", SEVERITY_WARNING,
                               "neither a binary nor its debug file has a symbol table"},
    [CHECK_UNOPENED_ARCHIVE] =
        {"unopened-archive", SEVERITY_ERROR,
         "the binaries lie in an image's layers, or in a package inside an archive"},
    [CHECK_BUILD_PATH] = {"build-path", SEVERITY_OFF,
                          "source paths lead into the folder of the build"},
    [CHECK_MISSING_SOURCE] = {"missing-source", SEVERITY_OFF,
                              "the debugsource package lacks a source file"},
};

bool check_from_name(struct text name, enum check *check)
{
    for (*check = 0; *check < CHECK_COUNT; ++*check) {
        if (text_is(name, check_specs[*check].name))
            return true;
    }
    return false;
}

const char *severity_name(enum severity severity)
{
    if (severity == SEVERITY_OFF)
        return "off";
    return severity == SEVERITY_WARNING ? "warning" : "error";
}

void findings_add(struct findings *findings, enum check check, enum severity severity,
                  const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    *ARRAY_PUSH(findings) = (struct finding){check, severity, must_vformat(format, arguments)};
    va_end(arguments);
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
