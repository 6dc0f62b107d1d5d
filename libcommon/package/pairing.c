#include "package/pairing.h"

#include "base/path.h"
#include "base/report.h"
#include "package/coverage.h"
#include "package/gdb_search.h"
#include "package/hardening.h"
#include "package/search.h"
#include "package/stubs.h"
#include "package/unwinding.h"

#define SAME_BUILD "ship the binary and its debug file from one build"

/* What the set has for one binary. */
struct pairing {
    const struct package_set *set;
    struct member *binary;

    const struct member *paired; /* the first debug file that has its ID and its sections */
    const struct member *misfit; /* the first that has its ID, but other sections */
    bool may_lie_anywhere;       /* nothing says where one of those will be installed */

    const struct member *crc_differs; /* the first of them that its debuglink does not fit */
    bool crc_matches;

    bool blamed;           /* a file in its place is of another build */
    bool damaged;          /* a candidate is past use, and has a finding of its own */
    bool damaged_in_place; /* and it lies where a debugger looks */
};

void pair_by_id(const struct package_set *set, const struct member *binary)
{
    struct member_list found = members_named(&set->debug_files_by_id, binary->facts.build_id);

    /* An unstripped twin is a binary in its own right, unless a debuglink names it. */
    for (size_t i = 0; i < found.count; i++) {
        if (!member_is_binary(found.items[i]))
            member_own(found.items[i], binary);
    }
}

/* Sets *twin to the debug file's namesake of the section that it returns. */
static const struct section_fact *first_misfit(const struct facts *ours, const struct facts *theirs,
                                               struct section_fact *twin)
{
    size_t next = 0;

    /* Xen wraps its code in a 32-bit file, with one section at the address that it is loaded at. */
    if (ours->is_multiboot && ours->machine != theirs->machine)
        return NULL;

    for (size_t i = 0; i < ours->sections.count; i++) {
        const struct section_fact *section = &ours->sections.items[i];

        while (next < theirs->sections.count &&
               theirs->sections.items[next].name_hash < section->name_hash)
            next++;

        *twin = (struct section_fact){0};
        if (next < theirs->sections.count &&
            theirs->sections.items[next].name_hash == section->name_hash)
            *twin = theirs->sections.items[next++];

        if (section->is_code ? twin->vaddr != section->vaddr || twin->size != section->size
                             : twin->name && !section->may_move && twin->vaddr != section->vaddr)
            return section;
    }
    return NULL;
}

/* Where two binaries have one ID and each has its debug file, duplicate-build-id says it all. */
static void blame_misfit(struct pairing *pairing)
{
    struct member *binary = pairing->binary;
    struct section_fact twin;

    if (!pairing->misfit || (binary->shares_id && pairing->paired))
        return;

    const struct section_fact *section =
        first_misfit(&binary->facts, &pairing->misfit->facts, &twin);

    pairing->blamed = true;
    findings_add(&binary->findings, CHECK_DEBUG_MISMATCH, SEVERITY_ERROR,
                 "its %s has %ju bytes at 0x%jx, but in its debug file %s, %ju at 0x%jx; make the "
                 "debug file after the last step that moves or relinks code",
                 section->name, (uintmax_t)section->size, (uintmax_t)section->vaddr,
                 pairing->misfit->path, (uintmax_t)twin.size, (uintmax_t)twin.vaddr);
}

static void accept(struct pairing *pairing, const struct member *debug, bool by_debuglink)
{
    struct section_fact twin;

    if (debug->facts.role == ROLE_CORRUPT) {
        pairing->damaged = true;
        return;
    }
    if (first_misfit(&pairing->binary->facts, &debug->facts, &twin)) {
        pairing->misfit = pairing->misfit ? pairing->misfit : debug;
        return;
    }

    if (!pairing->paired || (debug->facts.has_dwarf && !pairing->paired->facts.has_dwarf)) {
        pairing->paired = debug;
        report_note("%s: its debug file is %s", pairing->binary->path, debug->path);
    }

    pairing->may_lie_anywhere |= may_lie_anywhere(debug, pairing->binary);

    if (debug->facts.crc == pairing->binary->facts.debuglink_crc)
        pairing->crc_matches = true;
    else if (!pairing->crc_differs && (by_debuglink || !member_is_binary(debug)))
        pairing->crc_differs = debug;
}

static void blame_other_id(struct pairing *pairing, struct member *stranger, const char *place)
{
    const char *id = stranger->facts.build_id;

    if (!member_is_binary(stranger))
        member_own(stranger, pairing->binary);

    pairing->blamed = true;
    if (!findings_have(&pairing->binary->findings, CHECK_DEBUG_MISMATCH))
        findings_add(&pairing->binary->findings, CHECK_DEBUG_MISMATCH, SEVERITY_ERROR,
                     "has build ID %s, but %s, at its %s, has %s; " SAME_BUILD,
                     pairing->binary->facts.build_id, stranger->path, place, id ? id : "none");
}

static void check_id_path(struct pairing *pairing)
{
    CLEANUP(member_list_deinit) struct member_list files = {0};
    const char *id = pairing->binary->facts.build_id;
    struct member_list entries = members_named(&pairing->set->by_claimed_id, id);

    for (size_t i = 0; i < entries.count; i++)
        set_follow(pairing->set, entries.items[i], &files);

    /* Packages for two architectures may both have a file where a link leads. */
    for (size_t i = 0; i < files.count; i++) {
        pairing->damaged_in_place |= member_is_damaged(files.items[i]);
        if (member_is_damaged(files.items[i]) ||
            text_is(text_of(files.items[i]->facts.build_id), id))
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
    pairing->blamed = true;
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
            pairing->damaged_in_place |= in_place;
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
    const char *name = path_name(pairing->binary->facts.debuglink);

    check_debuglink_files(pairing, files, true);
    if (!pairing->paired && !pairing->misfit && !pairing->blamed)
        check_debuglink_files(pairing, members_named(&set->debug_files_by_name, name), false);
}

/* Damage changes a file's CRC too, and is then the one thing to mend. */
static void check_crc(const struct pairing *pairing, bool is_only_way)
{
    struct member *binary = pairing->binary;
    const struct member *debug = pairing->crc_differs;

    if (!binary->facts.debuglink || !debug ||
        (!is_only_way && (pairing->crc_matches || findings_have(&debug->findings, CHECK_CORRUPT))))
        return;

    findings_add(&binary->findings, CHECK_DEBUGLINK_CRC,
                 is_only_way ? SEVERITY_ERROR : SEVERITY_WARNING,
                 "its debuglink has the CRC %08x, but %s has %08x, so %s that file; add the "
                 "debuglink after dwz and compression have changed it",
                 binary->facts.debuglink_crc, debug->path, debug->facts.crc,
                 is_only_way ? "without a .build-id link, gdb refuses" : "only its build ID finds");
}

/* A kernel's debug files are given to gdb by hand. */
static struct gdb_result ask_gdb(const struct pairing *pairing, const struct member *found)
{
    const struct member *binary = pairing->binary;
    const struct member *debug = found ? found : pairing->paired;

    if (binary->facts.is_kernel || binary->facts.is_module || debug->outside)
        return (struct gdb_result){GDB_LOADS};

    struct gdb_result result = gdb_find_debug_file(pairing->set, binary);

    if (result.outcome == GDB_LOADS || (has_known_place(binary) && !pairing->may_lie_anywhere))
        return result;
    if (debug->is_packed)
        return (struct gdb_result){GDB_PACKED, debug};

    /* Wherever the binary goes, nothing but a debuglink leads to a file that is not filed by ID. */
    if (has_known_place(debug) && (result.outcome == GDB_PRIVATE || !binary->facts.debuglink))
        return result;
    return (struct gdb_result){GDB_LOADS};
}

static void check_place(struct pairing *pairing, const struct member *found)
{
    struct member *binary = pairing->binary;
    const struct member *debug = pairing->paired;
    const char *id = binary->facts.build_id;

    if (!debug)
        return;

    AUTO_FREE char *place =
        id && debug->facts.build_id
            ? must_format(SYSTEM_DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2)
            : must_format(".debug/%s beside the binary", path_name(binary->facts.debuglink));
    bool is_found = found && (found->facts.has_dwarf || !debug->facts.has_dwarf);
    struct gdb_result gdb = ask_gdb(pairing, is_found ? found : NULL);

    check_crc(pairing, gdb.outcome == GDB_STALE_CRC);

    /* A library of data needs no debug file. */
    if (pairing->damaged_in_place || binary->facts.is_multiboot || !debug->facts.needs_dwarf)
        return;

    /* An unstripped twin was not meant as a debug file, and gets only the warning. */
    if (!is_found && !pairing->may_lie_anywhere && (debug->owner || !member_is_binary(debug)))
        findings_add(&binary->findings, CHECK_NO_DEBUG_FILE, absence_severity(pairing->set),
                     "is stripped, and its debug file %s lies where no debugger looks; install or "
                     "link that as %s",
                     debug->path, place);
    else if (gdb.outcome != GDB_STALE_CRC)
        gdb_report(gdb, CHECK_NO_DEBUG_FILE, "its debug file", debug, place, &binary->findings);
}

static void check_unwinding(const struct pairing *pairing, const struct facts *debug)
{
    const struct verify_settings *settings = pairing->set->settings;
    struct member *binary = pairing->binary;
    const struct facts *facts = &binary->facts;

    /* A debug file that is missing or spoilt may be the one with the rules. */
    bool expects_debug_file =
        facts->debuglink || (facts->build_id && pairing->set->expects_debug_files);

    if (facts->has_dwarf || debug || !expects_debug_file)
        unwinding_check_rules(facts, debug, settings, &binary->findings);
    if (settings->requires_frame_pointers)
        unwinding_check_frame_pointers(facts, debug, settings, &binary->findings);
}

/* Coverage is measured over the symbols, so a file that lost them would pass for a better one. */
static void check_without_symbols(struct member *binary, const struct member *debug,
                                  const struct verify_settings *settings)
{
    const struct facts *facts = &binary->facts;

    if (!debug || !debug->facts.has_dwarf || debug->facts.has_names || !facts->needs_dwarf ||
        findings_have(&debug->findings, CHECK_CORRUPT))
        return;

    if (!facts->has_names) {
        findings_add(&binary->findings, CHECK_NO_SYMBOL_TABLE, SEVERITY_WARNING,
                     "neither it nor its debug file has a symbol table, so its line coverage was "
                     "not measured, and profilers may lack names; do not strip the debug file");
        return;
    }

    AUTO_FREE char *shortfall = coverage_shortfall(
        &facts->functions, &debug->facts.lined, settings->min_coverage, "resolve to a line", false);

    if (shortfall)
        findings_add(&binary->findings, CHECK_LOW_LINE_COVERAGE, SEVERITY_WARNING, "%s; %s",
                     shortfall, toolchain_advice(facts->toolchain, ADVICE_LINES));
}

bool pair_and_check(const struct package_set *set, struct member *binary)
{
    CLEANUP(search_result_deinit) struct search_result search = {0};
    struct pairing pairing = {set, binary};
    struct member_list found = members_named(&set->debug_files_by_id, binary->facts.build_id);
    bool is_stripped = !binary->facts.has_dwarf;

    if (is_stripped)
        search = set_find_debug_file(set, binary);

    for (size_t i = 0; i < found.count; i++) {
        if (found.items[i] != binary)
            accept(&pairing, found.items[i], false);
    }

    check_id_path(&pairing);
    if (is_stripped && binary->facts.debuglink)
        check_debuglink(&pairing, search.named);
    blame_misfit(&pairing);
    if (is_stripped)
        check_place(&pairing, search.found);

    const struct member *debug = is_stripped ? pairing.paired : binary;
    const struct facts *separate = is_stripped && debug ? &debug->facts : NULL;

    stubs_check(&binary->facts, debug && debug->facts.has_dwarf ? &debug->facts : NULL,
                &binary->findings);
    hardening_check_pads(&binary->facts, separate, set->settings->required, &binary->findings);
    check_unwinding(&pairing, separate);
    check_without_symbols(binary, debug, set->settings);
    return pairing.paired || pairing.blamed || pairing.damaged || pairing.damaged_in_place;
}
