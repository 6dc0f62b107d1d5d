#include "package/pairing.h"

#include "base/path.h"
#include "base/report.h"
#include "package/search.h"
#include "package/stubs.h"
#include "package/unwinding.h"

#define SAME_BUILD "ship the binary and its debug file from one build"

/* What the set has for one binary. */
struct pairing {
    const struct package_set *set;
    struct member *binary;

    const struct member *paired;       /* the first debug file that is its own */
    bool is_findable;                  /* one with DWARF lies where it is sought */
    const struct member *crc_differs;  /* the first of those that its debuglink does not fit */
    bool crc_matches, blamed, damaged; /* `damaged`: a candidate has a finding of its own */
};

static bool have_one_id(const struct member *a, const struct member *b)
{
    return a->facts.build_id && b->facts.build_id &&
           strcmp(a->facts.build_id, b->facts.build_id) == 0;
}

void pair_by_id(const struct package_set *set, const struct member *binary)
{
    struct member_list found = members_named(&set->debug_files_by_id, binary->facts.build_id);

    /* An unstripped twin is a binary in its own right, unless a debuglink names it. */
    for (size_t i = 0; i < found.count; i++) {
        if (!member_is_binary(found.items[i]))
            member_own(found.items[i], binary);
    }
}

/* Of two files with one ID but different code, that is the fault, and the rest follows from it. */
static bool may_blame(struct pairing *pairing)
{
    bool first = !pairing->blamed;

    pairing->blamed = true;
    return first && !pairing->binary->shares_id;
}

static void check_sections(struct pairing *pairing, const struct member *debug)
{
    const struct facts *ours = &pairing->binary->facts;
    const struct facts *theirs = &debug->facts;
    size_t next = 0;

    for (size_t i = 0; i < ours->sections.count; i++) {
        const struct section_fact *section = &ours->sections.items[i];
        struct section_fact twin = {0};

        while (next < theirs->sections.count &&
               theirs->sections.items[next].name_hash < section->name_hash)
            next++;
        if (next < theirs->sections.count &&
            theirs->sections.items[next].name_hash == section->name_hash)
            twin = theirs->sections.items[next++];

        bool differs = section->is_code
                           ? twin.vaddr != section->vaddr || twin.size != section->size
                           : twin.name && !section->may_move && twin.vaddr != section->vaddr;

        if (!differs || !may_blame(pairing))
            continue;

        findings_add(&pairing->binary->findings, CHECK_DEBUG_MISMATCH, SEVERITY_ERROR,
                     "its %s has %ju bytes at 0x%jx, but in its debug file %s, %ju at 0x%jx; make "
                     "the debug file after the last step that moves or relinks code",
                     section->name, (uintmax_t)section->size, (uintmax_t)section->vaddr,
                     debug->path, (uintmax_t)twin.size, (uintmax_t)twin.vaddr);
    }
}

static void accept(struct pairing *pairing, const struct member *debug, bool by_debuglink)
{
    if (debug->facts.role == ROLE_CORRUPT) {
        pairing->damaged = true;
        return;
    }

    if (!pairing->paired) {
        pairing->paired = debug;
        report_note("%s: its debug file is %s", pairing->binary->path, debug->path);
    }

    pairing->is_findable |= debug->facts.has_dwarf && may_lie_anywhere(debug, pairing->binary);

    if (debug->facts.crc == pairing->binary->facts.debuglink_crc)
        pairing->crc_matches = true;
    else if (!pairing->crc_differs && (by_debuglink || !member_is_binary(debug)))
        pairing->crc_differs = debug;

    check_sections(pairing, debug);
}

static void blame_other_id(struct pairing *pairing, struct member *stranger, const char *place)
{
    const char *id = stranger->facts.build_id;

    if (!member_is_binary(stranger))
        member_own(stranger, pairing->binary);

    if (may_blame(pairing))
        findings_add(&pairing->binary->findings, CHECK_DEBUG_MISMATCH, SEVERITY_ERROR,
                     "has build ID %s, but %s, at its %s, has %s; " SAME_BUILD,
                     pairing->binary->facts.build_id, stranger->path, place, id ? id : "none");
}

static void check_id_path(struct pairing *pairing)
{
    CLEANUP(member_list_deinit) struct member_list files = {0};
    struct member_list entries =
        members_named(&pairing->set->by_claimed_id, pairing->binary->facts.build_id);

    for (size_t i = 0; i < entries.count; i++)
        set_follow(pairing->set, entries.items[i], &files);

    /* Packages for two architectures may both have a file where a link leads. */
    for (size_t i = 0; i < files.count; i++) {
        pairing->damaged |= member_is_damaged(files.items[i]);
        if (member_is_damaged(files.items[i]) || have_one_id(files.items[i], pairing->binary))
            return;
    }

    if (files.count)
        blame_other_id(pairing, files.items[0], ".build-id path");
}

static void blame_debuglink(struct pairing *pairing, struct member *stranger)
{
    struct member *binary = pairing->binary;

    if (binary->facts.build_id && stranger->facts.build_id) {
        blame_other_id(pairing, stranger, "debuglink name");
        return;
    }

    member_own(stranger, binary);
    if (may_blame(pairing))
        findings_add(&binary->findings, CHECK_DEBUGLINK_CRC, SEVERITY_ERROR,
                     "its debuglink has the CRC %08x, which %s does not, and no build ID shows "
                     "that they belong together; " SAME_BUILD ", and add the debuglink last",
                     binary->facts.debuglink_crc, stranger->path);
}

/* `in_place` says that a debugger would look there; otherwise the files just have the name. */
static void check_debuglink_files(struct pairing *pairing, struct member_list files, bool in_place)
{
    struct member *stranger = NULL;

    for (size_t i = 0; i < files.count; i++) {
        struct member *file = files.items[i];

        /* A debuglink may have the binary's own name. */
        if (member_is_binary(file) && !file->facts.has_dwarf)
            continue;

        if (member_is_damaged(file)) {
            pairing->damaged = true;
            return;
        }
        if (file->facts.role == ROLE_NONE && pairing->paired)
            continue; /* such as a wrapper script that took the binary's first name */
        if (is_debug_file_of(pairing->binary, file)) {
            member_own(file, pairing->binary);
            accept(pairing, file, true);
            return;
        }
        if (!stranger && (in_place || !file->owner))
            stranger = file;
    }

    if (stranger)
        blame_debuglink(pairing, stranger);
}

static void check_debuglink(struct pairing *pairing, struct member_list files)
{
    const struct package_set *set = pairing->set;
    struct member *binary = pairing->binary;
    const char *name = path_name(binary->facts.debuglink);

    check_debuglink_files(pairing, files, true);
    if (!pairing->paired && !pairing->blamed)
        check_debuglink_files(pairing, members_named(&set->debug_files_by_name, name), false);

    if (pairing->crc_differs && !pairing->crc_matches && may_blame(pairing))
        findings_add(&binary->findings, CHECK_DEBUGLINK_CRC, SEVERITY_WARNING,
                     "its debuglink has the CRC %08x, but %s has %08x, so only its build ID finds "
                     "that file; add the debuglink after dwz and compression have changed it",
                     binary->facts.debuglink_crc, pairing->crc_differs->path,
                     pairing->crc_differs->facts.crc);
}

static void check_place(struct pairing *pairing, const struct member *found)
{
    struct member *binary = pairing->binary;
    const struct member *debug = pairing->paired;
    const char *id = binary->facts.build_id;

    if (!debug || !debug->facts.has_dwarf || pairing->is_findable || pairing->damaged ||
        (found && found->facts.has_dwarf) || pairing->blamed)
        return;

    /* An unstripped twin is reported as that. */
    if (member_is_binary(debug) && !debug->owner)
        return;

    AUTO_FREE char *place =
        id && debug->facts.build_id
            ? must_format(SYSTEM_DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2)
            : must_format(".debug/%s beside the binary", path_name(binary->facts.debuglink));

    findings_add(&binary->findings, CHECK_NO_DEBUG_FILE, absence_severity(pairing->set),
                 "is stripped, and its debug file %s lies where no debugger looks; install or link "
                 "that as %s",
                 debug->path, place);
}

static void check_unwinding(const struct pairing *pairing, const struct verify_settings *settings)
{
    struct member *binary = pairing->binary;
    const struct facts *facts = &binary->facts;
    const struct facts *debug =
        pairing->paired && !pairing->blamed && !facts->has_dwarf ? &pairing->paired->facts : NULL;

    /* A debug file that is missing or spoilt may be the one with the rules. */
    bool expects_debug_file =
        facts->debuglink || (facts->build_id && pairing->set->expects_debug_files);

    if (facts->has_dwarf || (debug ? debug->has_dwarf : !expects_debug_file))
        unwinding_check_rules(facts, debug, settings, &binary->findings);
    if (settings->requires_frame_pointers)
        unwinding_check_frame_pointers(facts, debug, settings, &binary->findings);
}

bool pair_and_check(const struct package_set *set, const struct verify_settings *settings,
                    struct member *binary)
{
    CLEANUP(search_result_deinit) struct search_result search = {0};
    struct pairing pairing = {set, binary};
    struct member_list found = members_named(&set->debug_files_by_id, binary->facts.build_id);

    if (!binary->facts.has_dwarf)
        set_find_debug_file(set, settings, binary, &search);

    for (size_t i = 0; i < found.count; i++) {
        if (found.items[i] != binary)
            accept(&pairing, found.items[i], false);
    }

    check_id_path(&pairing);
    if (binary->facts.debuglink && !binary->facts.has_dwarf)
        check_debuglink(&pairing, search.named);
    if (!binary->facts.has_dwarf)
        check_place(&pairing, search.found);

    const struct member *debug = binary->facts.has_dwarf ? binary : pairing.paired;
    bool is_usable = debug && debug->facts.has_dwarf && !pairing.blamed;

    stubs_check(&binary->facts, is_usable ? &debug->facts : NULL, &binary->findings);
    check_unwinding(&pairing, settings);
    return pairing.paired || pairing.blamed || pairing.damaged;
}
