#include "elf-verify/junit.h"

#include "base/escape.h"
#include "elf-verify/policy.h"

struct suite {
    struct buffer cases;
    size_t tests, failures, skipped;
};

static void add_escaped(struct buffer *out, const char *string)
{
    escape_xml(out, text_of(string));
}

static void open_case(struct suite *suite, const struct member *member, const char *check)
{
    struct buffer *out = &suite->cases;

    suite->tests++;
    buffer_add_string(out, "    <testcase classname=\"");
    add_escaped(out, member->package ? member->package : "files");
    buffer_add_string(out, "\" name=\"");
    add_escaped(out, member->path ? member->path : member->package);
    buffer_format(out, "%s%s\">", check ? ": " : "", check ? check : "");
}

static void add_finding(struct suite *suite, const struct member *member,
                        const struct finding *finding)
{
    struct buffer *out = &suite->cases;
    AUTO_FREE char *message = member_message(member, finding);

    open_case(suite, member, check_specs[finding->check].name);

    if (finding->excuse != EXCUSE_NONE) {
        suite->skipped++;
        buffer_format(out, "<skipped message=\"%s\"/>",
                      finding->excuse == EXCUSE_IGNORED ? "ignored" : "in the baseline");
    } else if (!policy_fails(finding)) {
        buffer_add_string(out, "<system-out>warning: ");
        add_escaped(out, message);
        buffer_add_string(out, "</system-out>");
    } else {
        suite->failures++;
        buffer_format(out, "<failure type=\"%s\" message=\"", check_specs[finding->check].name);
        add_escaped(out, message);
        buffer_add_string(out, "\">");
        add_escaped(out, message);
        buffer_add_string(out, "</failure>");
    }
    buffer_add_string(out, "</testcase>\n");
}

void junit_write(const struct output_file *file, const struct package_set *set)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    struct suite suite = {0};

    for (size_t i = 0; i < set->members.count; i++) {
        const struct member *member = set->members.items[i];

        for (size_t j = 0; j < member->findings.count; j++)
            add_finding(&suite, member, &member->findings.items[j]);

        if (member->findings.count == 0 && member_counts_as_binary(member)) {
            open_case(&suite, member, NULL);
            buffer_add_string(&suite.cases, "</testcase>\n");
        }
    }

    buffer_format(&out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                  "  <testsuite name=\"elf-verify\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
                  "skipped=\"%zu\">\n",
                  suite.tests, suite.failures, suite.skipped);
    buffer_add_text(&out, buffer_text(&suite.cases));
    buffer_add_string(&out, "  </testsuite>\n</testsuites>\n");
    buffer_deinit(&suite.cases);

    output_file_write(file, buffer_span(&out));
}
