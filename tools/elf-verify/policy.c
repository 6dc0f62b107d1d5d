#include "elf-verify/policy.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/line_reader.h"
#include "base/path.h"
#include "cli/messages.h"
#include "cli/output_file.h"

/* One --ignore, or one line of an overrides file. */
struct override {
    uint32_t checks; /* a bit for each */
    char *glob;      /* or NULL for every file */

    const char *file; /* NULL for --ignore */
    size_t line;
    char *text;
};

static struct {
    struct override *items;
    size_t count, capacity;
} overrides;

static bool strict;

/* Sets *unknown to the first name that is no check's. */
static bool add_override(struct text text, const char *file, size_t line, struct text *unknown)
{
    struct override override = {.file = file, .line = line};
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

    override.glob = colon < text.size ? text_copy(file ? text_trim(glob) : glob) : NULL;
    override.text = text_copy(text);
    *ARRAY_PUSH(&overrides) = override;
    return true;
}

static void add_ignored(const char *argument)
{
    struct text name;

    if (!add_override(text_of(argument), NULL, 0, &name))
        cli_usage_error("--ignore: '%.*s' is no check; elf-verify(1) lists them", TEXT_ARGS(name));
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
        if (text.size && !add_override(text, path, reader.number, &name))
            cli_usage_error("%s:%zu: '%.*s' is no check; write CHECK or CHECK:GLOB", path,
                            reader.number, TEXT_ARGS(text_head(name, 80)));
    }

    if (!line_reader_check(&reader, &error))
        cli_fatal(&error);
}

const struct option_spec policy_options[] = {
    {"ignore", 0, "CHECK[:GLOB]",
     "drop a check's findings, or those on matching paths (repeatable)", .action = add_ignored},
    {"overrides", 0, "FILE", "the same for each line of a file; warns of unused ones (repeatable)",
     .action = read_overrides},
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

/* A debug file's name changes with every build, so its binary's name stands for it. */
static bool covers(const struct override *override, const struct member *member,
                   const struct finding *finding)
{
    const char *glob = override->glob;

    return override->checks >> finding->check & 1 &&
           (!glob || member_matches(glob, member) || path_matches(glob, member->made_from) ||
            (member->owner && member_matches(glob, member->owner)));
}

enum outcome outcome_of(const struct member *member, const struct finding *finding)
{
    for (size_t i = 0; i < overrides.count; i++) {
        if (covers(&overrides.items[i], member, finding))
            return OUTCOME_IGNORED;
    }
    return strict || finding->severity == SEVERITY_ERROR ? OUTCOME_FAILS : OUTCOME_WARNS;
}

static bool is_used(const struct override *override, const struct package_set *set)
{
    for (size_t i = 0; i < set->members.count; i++) {
        const struct member *member = set->members.items[i];

        for (size_t j = 0; j < member->findings.count; j++) {
            if (covers(override, member, &member->findings.items[j]))
                return true;
        }
    }
    return false;
}

void add_unused_overrides(struct package_set *set)
{
    for (size_t i = 0; i < overrides.count; i++) {
        const struct override *override = &overrides.items[i];

        if (!override->file || override->checks == UINT32_C(1) << CHECK_UNUSED_OVERRIDE ||
            is_used(override, set))
            continue;

        struct member *member = member_create(NULL, override->file, NULL);

        findings_add(&member->findings, CHECK_UNUSED_OVERRIDE, SEVERITY_WARNING,
                     "line %zu (%s) matched no finding; remove it, or mend its glob",
                     override->line, override->text);
        set_add(set, member);
    }
}
