#include "elf-verify/policy.h"

#include <fnmatch.h>

#include "base/path.h"
#include "cli/messages.h"

struct exception {
    enum check check;
    const char *glob; /* or NULL for every file */
};

static struct {
    struct exception *items;
    size_t count, capacity;
} exceptions;

static bool strict;

static void add_exception(const char *argument)
{
    const char *colon = strchr(argument, ':');
    struct text names = {argument, strcspn(argument, ":")};
    enum check check;

    do {
        struct text name = text_trim(text_take_field(&names, ','));

        if (!check_from_name(name, &check))
            cli_usage_error("--ignore: '%.*s' is no check; elf-verify(1) lists them",
                            TEXT_ARGS(name));
        *ARRAY_PUSH(&exceptions) = (struct exception){check, colon ? colon + 1 : NULL};
    } while (names.size);
}

const struct option_spec policy_options[] = {
    {"ignore", 0, "CHECK[:GLOB]",
     "drop a check's findings, or those on matching paths (repeatable)", .action = add_exception},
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

enum outcome outcome_of(const struct member *member, const struct finding *finding)
{
    for (size_t i = 0; i < exceptions.count; i++) {
        const char *glob = exceptions.items[i].glob;

        /* A debug file's name changes with every build, so its binary's name stands for it. */
        if (exceptions.items[i].check == finding->check &&
            (!glob || member_matches(glob, member) ||
             (member->owner && member_matches(glob, member->owner))))
            return OUTCOME_IGNORED;
    }
    return strict || finding->severity == SEVERITY_ERROR ? OUTCOME_FAILS : OUTCOME_WARNS;
}
