#include "elf-verify/policy.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/line_reader.h"
#include "base/path.h"
#include "cli/messages.h"
#include "cli/output_file.h"
#include "elf-verify/baseline.h"

/* One --ignore, --warn or --error, or one line of an overrides file. */
struct override {
    enum severity severity; /* SEVERITY_OFF ignores */
    uint32_t checks;        /* a bit for each */
    char *glob;             /* or NULL for every file */

    const char *file; /* NULL for an option */
    size_t line;
    char *text;
    bool is_used;
};

_Static_assert(CHECK_COUNT <= 32, "an override has a bit for each check");

static struct {
    struct override *items;
    size_t count, capacity;
} overrides;

static bool strict;

static const struct {
    const char *name;
    enum severity severity;
} verbs[] = {{"ignore", SEVERITY_OFF}, {"warn", SEVERITY_WARNING}, {"error", SEVERITY_ERROR}};

/* Sets *unknown to the first name that is no check's. */
static bool add_override(struct override override, struct text text, struct text *unknown)
{
    size_t colon = text_find(text, ":");
    struct text names = text_head(text, colon);
    struct text glob = text_skip(text, colon + 1);
    enum check check;

    do {
        *unknown = text_trim(text_take_field(&names, ','));
        if (!check_from_name(*unknown, &check))
            return false;
        override.checks |= UINT32_C(1) << check;
    } while (names.size);

    override.glob = colon < text.size ? text_copy(override.file ? text_trim(glob) : glob) : NULL;
    override.text = text_copy(text);
    *ARRAY_PUSH(&overrides) = override;
    return true;
}

static void add_option(const char *option, enum severity severity, const char *argument)
{
    struct text name;

    if (!add_override((struct override){severity}, text_of(argument), &name))
        cli_usage_error("%s: '%.*s' is no check; --list-checks names them", option,
                        TEXT_ARGS(name));
}

static void add_ignored(const char *argument)
{
    add_option("--ignore", SEVERITY_OFF, argument);
}

static void add_warning(const char *argument)
{
    add_option("--warn", SEVERITY_WARNING, argument);
}

static void add_error(const char *argument)
{
    add_option("--error", SEVERITY_ERROR, argument);
}

/* A line may start with an option's name, with or without its dashes. Otherwise it ignores. */
static enum severity take_verb(struct text *line)
{
    struct text rest = *line;
    struct text word = text_take_word(&rest);

    text_take_prefix(&word, "--");
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (text_is(word, verbs[i].name)) {
            *line = text_trim(rest);
            return verbs[i].severity;
        }
    }
    return SEVERITY_OFF;
}

/* A # inside a word belongs to its glob. */
static struct text without_comment(struct text line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] == '#' && (i == 0 || isspace((unsigned char)line.data[i - 1])))
            return text_trim(text_head(line, i));
    }
    return text_trim(line);
}

static void read_overrides(const char *path)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error error;
    struct line line;
    struct text name;

    output_files_add_input(path);
    if (!line_reader_open(&reader, path, &error))
        cli_fatal(&error);

    while (line_reader_next(&reader, &line)) {
        struct text text = without_comment(line.text);

        if (line.overlong || memchr(line.text.data, '\0', line.text.size))
            cli_usage_error("%s:%zu: not a line of text", path, reader.number);
        if (memchr(line.text.data, '\r', text_trim(line.text).size))
            cli_usage_error("%s:%zu: a line ends in CR alone; save it with LF or CRLF", path,
                            reader.number);
        if (text.size == 0)
            continue;

        struct override override = {take_verb(&text), .file = path, .line = reader.number};

        if (!add_override(override, text, &name))
            cli_usage_error("%s:%zu: '%.*s' is no check; write [warn|error] CHECK[:GLOB]", path,
                            reader.number, TEXT_ARGS(text_head(name, 80)));
    }

    if (!line_reader_check(&reader, &error))
        cli_fatal(&error);
}

const struct option_spec policy_options[] = {
    {"ignore", 0, "CHECK[:GLOB]",
     "drop a check's findings, or those on matching paths (repeatable)", .action = add_ignored},
    {"warn", 0, "CHECK[:GLOB]", "report them as warnings (repeatable)", .action = add_warning},
    {"error", 0, "CHECK[:GLOB]", "report them as errors (repeatable)", .action = add_error},
    {"overrides", 0, "FILE", "read such rules from a file, one a line (repeatable)",
     .action = read_overrides},
    {"baseline", 0, "FILE", "report only what is new or worse than in this output of --json",
     .action = baseline_read},
    {"strict", 0, NULL, "fail on warnings too", .flag = &strict},
    {0},
};

static bool path_matches(const char *glob, const char *path)
{
    return path && (fnmatch(glob, path, 0) == 0 || fnmatch(glob, path_name(path), 0) == 0);
}

static bool member_matches(const char *glob, const struct member *member)
{
    if (!member->package || !member->path)
        return path_matches(glob, member->path ? member->path : member->package);

    AUTO_FREE char *dotted = path_join(".", member->path);
    AUTO_FREE char *in_package = path_join(member->package, member->path);

    return path_matches(glob, member->path) || path_matches(glob, member->location) ||
           path_matches(glob, dotted) || path_matches(glob, in_package);
}

bool policy_turns_on(enum check check)
{
    for (size_t i = 0; i < overrides.count; i++) {
        if (overrides.items[i].checks >> check & 1)
            return true;
    }
    return false;
}

/* A debug file's name changes with every build, so the name of `binary` stands for it too. */
static const struct override *override_for(const struct member *member, const struct member *binary,
                                           enum check check)
{
    const struct override *chosen = NULL;

    for (size_t i = 0; i < overrides.count; i++) {
        struct override *override = &overrides.items[i];
        const char *glob = override->glob;

        if (!(override->checks >> check & 1) ||
            (glob && !member_matches(glob, member) && !path_matches(glob, member->made_from) &&
             !(binary && member_matches(glob, binary))))
            continue;

        /* One with a glob beats one without; else the later wins. */
        override->is_used = true;
        if (glob || !chosen || !chosen->glob)
            chosen = override;
    }
    return chosen;
}

/* A file that serves several binaries gets the strictest of their verdicts. */
static void apply_overrides(const struct member *member, struct finding *finding)
{
    enum severity severity = SEVERITY_OFF;

    for (size_t i = 0; i < MAX_OF(member->owners.count, 1); i++) {
        const struct override *override =
            override_for(member, member->owner ? member->owners.items[i] : NULL, finding->check);

        severity = MAX_OF(severity, override ? override->severity : finding->severity);
    }

    if (severity == SEVERITY_OFF)
        finding->excuse = EXCUSE_IGNORED;
    else
        finding->severity = severity;
}

static void apply_to_member(struct member *member)
{
    struct findings *findings = &member->findings;
    size_t kept = 0;

    for (size_t i = 0; i < findings->count; i++) {
        apply_overrides(member, &findings->items[i]);

        if (findings->items[i].severity == SEVERITY_OFF)
            free(findings->items[i].message);
        else
            findings->items[kept++] = findings->items[i];
    }
    findings->count = kept;
}

static void add_unused_overrides(struct package_set *set)
{
    for (size_t i = 0; i < overrides.count; i++) {
        const struct override *override = &overrides.items[i];

        if (!override->file || override->severity != SEVERITY_OFF || override->is_used ||
            override->checks == UINT32_C(1) << CHECK_UNUSED_OVERRIDE)
            continue;

        struct member *member = member_create(NULL, override->file, NULL);

        findings_add(&member->findings, CHECK_UNUSED_OVERRIDE, SEVERITY_WARNING,
                     "line %zu (%s) matched no finding; remove it, or mend its glob",
                     override->line, override->text);
        apply_to_member(member);
        set_add(set, member);
    }
}

static bool is_failed_package(const struct member *member)
{
    for (size_t i = 0; !member->path && i < member->findings.count; i++) {
        const struct finding *finding = &member->findings.items[i];

        if (finding->severity == SEVERITY_ERROR && finding->excuse == EXCUSE_NONE)
            return true;
    }
    return false;
}

/* What may lie in an unread package is a warning only while that package fails the run. */
static void settle_doubts(struct package_set *set)
{
    bool has_failed_package = false;

    for (size_t i = 0; i < set->members.count; i++)
        has_failed_package |= is_failed_package(set->members.items[i]);

    for (size_t i = 0; i < set->members.count; i++) {
        struct findings *findings = &set->members.items[i]->findings;

        for (size_t j = 0; j < findings->count; j++) {
            if (findings->items[j].severity == SEVERITY_DOUBTFUL_ERROR)
                findings->items[j].severity =
                    has_failed_package ? SEVERITY_WARNING : SEVERITY_ERROR;
        }
    }
}

void policy_apply(struct package_set *set)
{
    for (size_t i = 0; i < set->members.count; i++)
        apply_to_member(set->members.items[i]);

    add_unused_overrides(set);
    settle_doubts(set);
    baseline_apply(set);
}

bool policy_fails(const struct finding *finding)
{
    return finding->excuse == EXCUSE_NONE && (strict || finding->severity == SEVERITY_ERROR);
}
