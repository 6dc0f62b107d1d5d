#include "package/orphans.h"

#include <ctype.h>

#include "base/path.h"

/* rpm's debug files are named as in app-1.2-3.x86_64.debug. */
static struct text without_rpm_version(struct text path)
{
    struct text stem = path;

    for (int dashes = 0; dashes < 2; dashes++) {
        const char *dash = memrchr(stem.data, '-', stem.size);

        if (!dash || !isdigit((unsigned char)dash[1]) || strchr(dash, '/'))
            return path;
        stem.size = (size_t)(dash - stem.data);
    }

    /* Only an architecture ends in that way, and a kernel's release is part of its name. */
    const char *dot = memrchr(path.data, '.', path.size);

    return dot && dot > stem.data + stem.size && isalpha((unsigned char)dot[1]) &&
                   !text_ends_with(stem, "vmlinux")
               ? stem
               : path;
}

/* A debug file that is not filed by its ID lies at its binary's path, or in .debug beside it. */
static char *name_from_place(const struct member *debug)
{
    const char *mirrored = strstr(member_fullest_location(debug), SYSTEM_DEBUG_DIRECTORY "/");
    struct text path =
        text_of(mirrored ? mirrored + strlen(SYSTEM_DEBUG_DIRECTORY "/") : debug->path);

    if (member_id_path(debug) || (!mirrored && !member_is_among_debug_files(debug)))
        return NULL;
    if (text_ends_with(path, ".debug"))
        path = without_rpm_version(text_head(path, path.size - strlen(".debug")));

    size_t hidden = text_find(path, ".debug/");

    return must_format("%.*s%.*s", TEXT_ARGS(text_head(path, hidden)),
                       TEXT_ARGS(text_skip(path, hidden + strlen(".debug/"))));
}

/* Beside ID.debug, a .build-id folder may have a link to the binary. */
static char *name_from_link(const struct package_set *set, const struct member *debug)
{
    if (!member_id_path(debug) || !text_ends_with(text_of(debug->location), ".debug"))
        return NULL;

    struct text location = text_of(debug->location);
    AUTO_FREE char *beside = text_copy(text_head(location, location.size - strlen(".debug")));
    struct member_list links = members_named(&set->by_location, beside);
    const char *target = links.count ? links.items[0]->target : NULL;

    if (!target || strstr(target, ".build-id/"))
        return NULL;

    AUTO_FREE char *directory = path_directory(beside);
    AUTO_FREE char *joined = path_join(target[0] == '/' ? "/" : directory, target);
    AUTO_FREE char *path = path_normalize(joined);

    return must_strdup(path + 1);
}

static char *binary_name_of(const struct package_set *set, const struct member *debug)
{
    char *name = name_from_link(set, debug);

    if (!name)
        name = name_from_place(debug);
    return name || !debug->facts.soname ? name : must_strdup(debug->facts.soname);
}

static void check_orphan(const struct package_set *set, struct member *member)
{
    static const char *const vdsos[] = {"linux-vdso", "linux-gate", NULL};
    CLEANUP(buffer_deinit) struct buffer known = {0};
    const struct facts *facts = &member->facts;

    /* The kernel has its vDSOs built in, so their debug files have no binary. */
    if (member->owner || member->outside || text_starts_with_any(text_of(facts->soname), vdsos) ||
        members_named(&set->binaries_by_id, facts->build_id).count)
        return;

    member->made_from = facts->role == ROLE_DEBUG ? binary_name_of(set, member) : NULL;
    if (member->made_from)
        buffer_format(&known, "%s, ", member->made_from);
    else if (facts->source)
        buffer_format(&known, "built from %s, ", facts->source);

    findings_add(&member->findings, CHECK_ORPHAN_DEBUG_FILE, SEVERITY_WARNING,
                 "the file that it describes (%sbuild ID %s) is %s; add that package, from the "
                 "same build, or leave this file out",
                 buffer_string(&known), facts->build_id ? facts->build_id : "none", absent(set));
}

void check_orphans(const struct package_set *set)
{
    for (size_t i = 0; i < set->members.count; i++) {
        struct member *member = set->members.items[i];

        if (member->facts.role == ROLE_DEBUG || member->facts.role == ROLE_ALT)
            check_orphan(set, member);
    }
}
