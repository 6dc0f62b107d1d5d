#include "elf-verify/results.h"

#include "base/report.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "elf-verify/policy.h"

enum { CHECK, SEVERITY, PACKAGE, PATH, MESSAGE, BUILD_ID, BINARY, ERROR, COLUMN_COUNT };

const struct column result_columns[] = {
    [CHECK] = {"check", "the check's name", 0},
    [SEVERITY] = {"severity", "error or warning", 0},
    [PACKAGE] = {"package", "the package or tree, as it was typed", 0},
    [PATH] = {"path", "the file inside that, or as it was typed", 0},
    [MESSAGE] = {"message", "what is wrong, and how to fix it", 0},
    [BUILD_ID] = {"build_id", "the file's build ID", 0},
    [BINARY] = {"binary", "for a debug file, the path of the binary that it belongs to", 0},
    [ERROR] = {"error", "why the file could not be read", COLUMN_OPTIONAL},
    {0},
};

struct totals {
    size_t binaries, debug_files, passed_over;
    size_t errors, warnings, ignored, in_baseline;
};

void results_table_init(struct table *table)
{
    table_init(table, result_columns, "severity,check,package,path,message",
               "check,severity,package,path,message,build_id,binary");
}

void results_list_checks(void)
{
    struct table table;

    table_init(&table, result_columns, "check,severity,message", "check,severity,message");

    for (enum check check = 0; check < CHECK_COUNT; check++) {
        struct cell cells[COLUMN_COUNT] = {
            [CHECK] = cell_string(check_specs[check].name),
            [SEVERITY] = cell_string(severity_name(check_specs[check].usual_severity)),
            [MESSAGE] = cell_string(check_specs[check].summary),
        };

        table_print(&table, cells);
    }
}

static void print_finding(const struct table *table, const struct member *member,
                          const struct finding *finding, struct totals *totals)
{
    AUTO_FREE char *message = member_message(member, finding);
    struct cell cells[COLUMN_COUNT] = {
        [CHECK] = cell_string(check_specs[finding->check].name),
        [SEVERITY] = cell_string(severity_name(finding->severity)),
        [PACKAGE] = cell_string(member->package),
        [PATH] = cell_string(member->path),
        [MESSAGE] = cell_string(message),
        [BUILD_ID] = cell_string(member->facts.build_id),
        [BINARY] = cell_string(member->owner ? member->owner->path : member->made_from),
        [ERROR] = cell_string(finding->check == CHECK_UNREADABLE ? message : NULL),
    };

    totals->ignored += finding->excuse == EXCUSE_IGNORED;
    totals->in_baseline += finding->excuse == EXCUSE_IN_BASELINE;
    if (finding->excuse != EXCUSE_NONE)
        return;

    if (finding->check == CHECK_UNREADABLE)
        cli_say("%s: %s", member->path ? member->path : member->package, message);
    if (policy_fails(finding))
        cli_raise_status(STATUS_UNANSWERED);

    totals->errors += finding->severity == SEVERITY_ERROR;
    totals->warnings += finding->severity == SEVERITY_WARNING;
    table_print(table, cells);
}

static void add_count(struct buffer *out, const char *before, size_t count, const char *one,
                      const char *many)
{
    buffer_format(out, "%s%zu %s", before, count, count == 1 ? one : many);
}

static void print_summary(const struct totals *totals)
{
    CLEANUP(buffer_deinit) struct buffer summary = {0};

    add_count(&summary, "", totals->binaries, "binary", "binaries");
    add_count(&summary, ", ", totals->debug_files, "debug file", "debug files");
    add_count(&summary, ": ", totals->errors, "error", "errors");
    add_count(&summary, ", ", totals->warnings, "warning", "warnings");
    if (totals->ignored)
        add_count(&summary, ", ", totals->ignored, "ignored", "ignored");
    if (totals->in_baseline)
        buffer_format(&summary, ", %zu in the baseline", totals->in_baseline);

    if (totals->passed_over)
        add_count(&summary, "; passed over ", totals->passed_over, "other file", "other files");

    cli_say("%s", buffer_string(&summary));
}

void results_print(const struct table *table, const struct package_set *set)
{
    struct totals totals = {0};

    for (size_t i = 0; i < set->members.count; i++) {
        const struct member *member = set->members.items[i];

        totals.binaries += member_counts_as_binary(member);
        totals.debug_files += member->facts.role == ROLE_DEBUG || member->facts.role == ROLE_ALT ||
                              member->facts.role == ROLE_SPLIT;

        if (member->facts.passed_over) {
            totals.passed_over++;
            report_note("%s%s%s: passed over: %s", member->package ? member->package : "",
                        member->package ? ": " : "", member->path, member->facts.passed_over);
        }

        for (size_t j = 0; j < member->findings.count; j++)
            print_finding(table, member, &member->findings.items[j], &totals);
    }

    output_flush();
    print_summary(&totals);
}
