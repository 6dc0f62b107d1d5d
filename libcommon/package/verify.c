#include "package/verify.h"

#include <stdlib.h>

#include "base/setting.h"
#include "package/gather.h"
#include "package/gdb_search.h"
#include "package/orphans.h"
#include "package/pairing.h"
#include "package/search.h"

static bool have_different_code(const struct facts *a, const struct facts *b)
{
    if (a->sections_hash && b->sections_hash)
        return a->sections_hash != b->sections_hash;
    return a->segments_hash && b->segments_hash && a->segments_hash != b->segments_hash;
}

static void check_duplicate(const struct package_set *set, struct member *binary)
{
    struct member_list namesakes = members_named(&set->binaries_by_id, binary->facts.build_id);

    for (size_t i = 0; i < namesakes.count && namesakes.items[i] != binary; i++) {
        struct member *other = namesakes.items[i];

        if (!have_different_code(&binary->facts, &other->facts))
            continue;

        binary->shares_id = other->shares_id = true;
        findings_add(&binary->findings, CHECK_DUPLICATE_BUILD_ID, SEVERITY_ERROR,
                     "has build ID %s, as does %s%s%s, whose code is different; link with "
                     "-Wl,--build-id=sha1, not a fixed value, and patch nothing after linking",
                     binary->facts.build_id, other->path, other->package ? " in " : "",
                     other->package ? other->package : "");
        return;
    }
}

/* With neither an ID nor a debuglink nothing could be found, and no-build-id has said so. */
static bool expects_debug_file(const struct facts *facts)
{
    return !facts->has_dwarf && facts->needs_dwarf && (facts->build_id || facts->debuglink);
}

static void blame_no_debug_file(const struct package_set *set, struct member *binary)
{
    const struct facts *facts = &binary->facts;
    const char *advice = toolchain_advice(facts->toolchain, ADVICE_DEBUG_FILE);

    if (set->expects_debug_files)
        findings_add(&binary->findings, CHECK_NO_DEBUG_FILE, absence_severity(set),
                     "is stripped, and its debug file (%s %s) is %s; add the debug package of this "
                     "very build, %s",
                     facts->build_id ? "build ID" : "debuglink",
                     facts->build_id ? facts->build_id : facts->debuglink, absent(set), advice);
    else
        findings_add(
            &binary->findings, CHECK_NO_DEBUG_FILE, SEVERITY_WARNING,
            "is stripped, and the set holds no debug files%s; add the debug package, %s or "
            "%s, %s",
            facts->debuglink || facts->is_kernel || facts->is_module
                ? ""
                : " (it has no debuglink, so perhaps none was ever made)",
            setting_name(SETTING_DEBUG_DIR), setting_name(SETTING_FETCH), advice);
}

static void check_binaries(struct package_set *set)
{
    for (size_t i = 0; i < set->members.count; i++) {
        struct member *member = set->members.items[i];

        if (member_is_binary(member))
            check_duplicate(set, member);
        if (member_is_binary(member) || member->facts.role == ROLE_CORRUPT)
            pair_by_id(set, member);
    }

    for (size_t i = 0; i < set->members.count; i++) {
        struct member *member = set->members.items[i];

        if (member_is_binary(member) && !pair_and_check(set, member) &&
            expects_debug_file(&member->facts))
            blame_no_debug_file(set, member);
    }
}

/* A dwz file serves every binary of every debug file that needs it. */
static void share_owners(struct member *alt, const struct member *debug)
{
    if (!debug->owner)
        member_own(alt, debug);
    for (size_t i = 0; i < debug->owners.count; i++)
        member_own(alt, debug->owners.items[i]);
}

static void check_alt_extent(struct member *debug, const struct member *alt)
{
    struct shared_extent needed = debug->facts.alt_extent;
    struct shared_extent held = alt->facts.alt_extent;

    if (alt->facts.role == ROLE_ALT && !findings_have(&alt->findings, CHECK_UNSUPPORTED) &&
        !findings_have(&debug->findings, CHECK_CORRUPT) &&
        (needed.entries > held.entries || needed.strings > held.strings))
        findings_add(&debug->findings, CHECK_CORRUPT, SEVERITY_ERROR,
                     "it refers to more of %s than its dwz file %s has; let nothing strip or "
                     "rewrite either file after dwz",
                     needed.entries > held.entries ? ".debug_info" : ".debug_str", alt->path);
}

static void check_alt_file(const struct package_set *set, struct member *member)
{
    CLEANUP(search_result_deinit) struct search_result search = set_find_alt_file(set, member);
    const struct facts *facts = &member->facts;
    struct member_list found = members_named(&set->debug_files_by_id, facts->alt_id);
    const struct member *owner = member->owner ? member->owner : member;

    /* A folder of debug files alone is what --debug-dir takes. */
    bool is_findable = found.count && member->is_loose && !member_is_binary(owner);

    for (size_t i = 0; i < found.count; i++) {
        struct member *alt = found.items[i];

        share_owners(alt, member);
        check_alt_extent(member, alt);
        is_findable |= may_lie_anywhere(alt, member) || member_is_damaged(alt) ||
                       (may_lie_anywhere(alt, owner) && !has_known_place(member));
    }

    if (search.found && has_known_place(search.found) && has_known_place(member) && !is_findable)
        gdb_report(gdb_find_alt_file(set, member), CHECK_MISSING_ALTFILE, "its dwz file",
                   search.found, facts->alt_name, &member->findings);
    if (is_findable || search.found)
        return;

    if (found.count) {
        findings_add(&member->findings, CHECK_MISSING_ALTFILE, absence_severity(set),
                     "its dwz file is %s, where no debugger looks; install or link that as %s",
                     found.items[0]->path, facts->alt_name);
        return;
    }

    struct member_list named = search.named;

    if (named.count == 0) {
        findings_add(&member->findings, CHECK_MISSING_ALTFILE, absence_severity(set),
                     "its dwz file %s is %s; ship that in the debug package, or in one that it "
                     "depends on",
                     facts->alt_name, absent(set));
        return;
    }

    const char *id = named.items[0]->facts.build_id;

    share_owners(named.items[0], member);
    if (!member_is_damaged(named.items[0]))
        findings_add(&member->findings, CHECK_MISSING_ALTFILE, SEVERITY_ERROR,
                     "its dwz file %s should have the ID %s, but has %s; ship the one from the "
                     "same run of dwz",
                     facts->alt_name, facts->alt_id ? facts->alt_id : "(none)", id ? id : "none");
}

/* For units that our own search has found. The first that gdb would miss stands for all. */
static void check_split_places(const struct package_set *set, struct member *debug)
{
    const struct member *binary = debug->owner ? debug->owner : debug;

    if (!member_is_binary(binary) || !has_known_place(binary) || !has_known_place(debug))
        return;

    for (size_t i = 0; i < debug->facts.split_units.count; i++) {
        const struct split_reference *unit = &debug->facts.split_units.items[i];
        struct member_list holders = set_holders_of_unit(set, unit->id);
        bool is_settled = holders.count == 0;

        for (size_t j = 0; j < holders.count; j++)
            is_settled |= !has_known_place(holders.items[j]) || member_is_damaged(holders.items[j]);
        if (is_settled)
            continue;

        struct gdb_result result = gdb_find_split_unit(set, binary, debug, unit);

        if (result.outcome != GDB_LOADS) {
            AUTO_FREE char *place = must_format("part of %s.dwp", binary->location);

            gdb_report(result, CHECK_MISSING_ALTFILE, "its split DWARF", holders.items[0], place,
                       &debug->findings);
            return;
        }
    }
}

static void check_split_addresses(const struct package_set *set, struct member *debug)
{
    for (size_t i = 0; i < debug->facts.split_units.count; i++) {
        const struct split_reference *unit = &debug->facts.split_units.items[i];
        struct member_list holders = set_holders_of_unit(set, unit->id);

        if (holders.count &&
            number_map_get(&holders.items[0]->facts.held_units, unit->id) - 1 > unit->addresses) {
            findings_add(&debug->findings, CHECK_CORRUPT, SEVERITY_ERROR,
                         "its .debug_addr is too short for the split DWARF in %s; rebuild it",
                         holders.items[0]->path);
            return;
        }
    }
}

static void check_split_units(const struct package_set *set, struct member *member)
{
    struct split_references units = {0};
    struct examples missing = {0};
    struct examples misplaced = {0};

    set_find_split_units(set, member, &units);

    for (size_t i = 0; i < units.count; i++) {
        struct member_list holders = set_holders_of_unit(set, units.items[i].id);

        if (holders.count == 0)
            examples_add(&missing, "%s", units.items[i].name);
        else
            examples_add(&misplaced, "%s in %s", units.items[i].name, holders.items[0]->path);
    }
    free(units.items);

    if (units.count == 0)
        check_split_places(set, member);
    if (misplaced.count && !missing.count)
        findings_add(&member->findings, CHECK_MISSING_ALTFILE, absence_severity(set),
                     "the split DWARF of %zu of its units (%s) lies where no debugger looks; put "
                     "the .dwo files, or BINARY.dwp, beside the binary",
                     misplaced.count, misplaced.list);
    if (missing.count)
        findings_add(&member->findings, CHECK_MISSING_ALTFILE, absence_severity(set),
                     "the split DWARF of %zu of its units (%s) is %s, or is of another build; ship "
                     "the .dwo files or a .dwp made from them, or drop -gsplit-dwarf",
                     missing.count, missing.list, absent(set));
}

static void check_dwarf(const struct package_set *set, struct member *member)
{
    const struct facts *facts = &member->facts;

    /* A debug file without symbols may no longer show what made it. */
    enum toolchain toolchain = facts->toolchain == TOOLCHAIN_C && member->owner
                                   ? member->owner->facts.toolchain
                                   : facts->toolchain;

    if (facts->role == ROLE_DEBUG && !facts->has_dwarf && facts->needs_dwarf)
        findings_add(&member->findings, CHECK_NO_DWARF, SEVERITY_ERROR, "has no line table; %s",
                     toolchain_advice(toolchain, ADVICE_DWARF));

    if (facts->role == ROLE_BINARY && facts->has_dwarf && !member->owner)
        findings_add(&member->findings, CHECK_UNSTRIPPED, SEVERITY_WARNING,
                     "still holds its DWARF; split that off with dh_strip, find-debuginfo or "
                     "objcopy --only-keep-debug, and strip it");

    if (facts->low_coverage)
        findings_add(&member->findings, CHECK_LOW_LINE_COVERAGE, SEVERITY_WARNING, "%s; %s",
                     facts->low_coverage, toolchain_advice(toolchain, ADVICE_LINES));

    if (facts->alt_name)
        check_alt_file(set, member);
    if (facts->split_units.count) {
        check_split_units(set, member);
        check_split_addresses(set, member);
    }
}

static void check_link(const struct package_set *set, struct member *link)
{
    CLEANUP(member_list_deinit) struct member_list files = {0};

    set_follow(set, link, &files);
    if (files.count == 0)
        findings_add(&link->findings, CHECK_DANGLING_LINK, absence_severity(set),
                     "leads to %s, which is %s; add the package that has that file, or make the "
                     "links after the last file is moved or removed",
                     link->target, absent(set));
}

/* A run that has failed to read something has said why already. */
static void check_something_was(struct package_set *set, const struct string_list *names)
{
    struct member *archive = NULL; /* at the top of an archive that is no root */

    for (size_t i = 0; i < set->members.count; i++) {
        struct member *member = set->members.items[i];

        if (member_counts_as_binary(member) || findings_have(&member->findings, CHECK_CORRUPT) ||
            findings_have(&member->findings, CHECK_UNREADABLE) ||
            findings_have(&member->findings, CHECK_UNOPENED_ARCHIVE))
            return;
        if (!archive && member->is_package && member->is_loose && !member->host_location &&
            !strchr(member->path, '/'))
            archive = member;
    }

    if (archive) {
        findings_add(&archive->findings, CHECK_UNOPENED_ARCHIVE, SEVERITY_ERROR,
                     "no operand holds a binary, unless in such an archive; an archive inside an "
                     "operand is not opened, so give it as one");
        return;
    }

    struct member *run = member_create(names->count ? names->items[0] : "", NULL, NULL);

    findings_add(
        &run->findings, CHECK_NOTHING_CHECKED, SEVERITY_WARNING,
        "no operand holds a binary, so nothing is proven; %s lists the files that were passed over",
        setting_name(SETTING_VERBOSE));
    set_add(set, run);
}

void verify_operands(struct package_set *set, const struct string_list *names)
{
    gather_operands(set, names);
    if (looks_outside(set->settings))
        set_add_outside_files(set);

    set->expects_debug_files |= looks_outside(set->settings);
    check_binaries(set);

    for (size_t i = 0; i < set->members.count; i++) {
        struct member *member = set->members.items[i];

        /* A file from outside that proved to be nobody's is none of our business. */
        if (member->facts.role == ROLE_BINARY ||
            (member->facts.role == ROLE_DEBUG && (member->owner || !member->outside)))
            check_dwarf(set, member);
        if (member->target && member_id_path(member))
            check_link(set, member);
    }

    check_orphans(set);
    if (set->settings->checks_sources)
        check_sources(set);
    check_something_was(set, names);
}
