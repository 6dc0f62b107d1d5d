#include "locate/locate.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "elf/debug_sections.h"
#include "elf/notes.h"
#include "locate/proof.h"
#include "locate/vdso.h"

enum verdict {
    VERDICT_UNUSABLE, /* absent, or of no use to us, here and now */
    VERDICT_BROKEN,   /* no ELF file, or only a part of one */
    VERDICT_ANOTHER_ID,
    VERDICT_ACCEPTED,
};

struct progress {
    struct search *search;
    const struct request *request;
    struct elf_file *best;
    bool done;
};

static void accept(struct progress *progress, struct elf_file **elf)
{
    progress->done = progress->request->wanted != WANT_DEBUG_FILE || elf_has_dwarf(*elf);
    report_note("%s: %s", (*elf)->path, progress->done ? "used" : "has no DWARF");

    if (progress->done || !progress->best) {
        elf_file_close(progress->best);
        progress->best = take_pointer(elf);
    }
}

static enum verdict judge(const struct request *request, const struct elf_file *elf,
                          struct error *error)
{
    if (elf->truncated) {
        error_set(error, 0, "%s: truncated", elf->path);
        return VERDICT_BROKEN;
    }
    if (proof_check(request, elf, error))
        return VERDICT_ACCEPTED;

    error_prefix(error, elf->path);
    return request->build_id && elf->build_id && !build_id_matches(request->build_id, elf->build_id)
               ? VERDICT_ANOTHER_ID
               : VERDICT_UNUSABLE;
}

static enum verdict try_candidate(struct progress *progress, const struct candidate *candidate)
{
    const struct elf_file *referrer = progress->request->referrer;
    struct search_log *log = &progress->search->log;
    AUTO_FREE char *path = path_in_root(candidate->place.root, candidate->place.path);
    AUTO_ELF struct elf_file *elf = NULL;
    struct error error;

    if (candidate->kind == CANDIDATE_VDSO) {
        elf = elf_file_open_span(own_vdso(), path, &error);
    } else {
        struct file_identity found = file_identity_at(path);

        search_log_path(log, &candidate->place, found);
        if (found.inode == 0 || (found.size == 0 && candidate->kind == CANDIDATE_DOWNLOAD)) {
            report_note("%s: not there", path);
            return VERDICT_UNUSABLE;
        }
        if (referrer && !candidate->size &&
            file_identity_equal(&found, &referrer->mapping.identity))
            return VERDICT_UNUSABLE;

        elf = elf_file_open_part(path, candidate->offset, candidate->size, &error);
        log->unrepeatable |= !elf && error.code != 0 && error.code != ENOEXEC;
    }

    enum verdict verdict = elf                     ? judge(progress->request, elf, &error)
                           : error.code == ENOEXEC ? VERDICT_BROKEN
                                                   : VERDICT_UNUSABLE;

    if (verdict == VERDICT_ACCEPTED)
        accept(progress, &elf);
    else if (candidate->kind == CANDIDATE_GUESS)
        report_note("%s; not used", error.message);
    else if (candidate->kind != CANDIDATE_VDSO)
        search_warn(progress->search, "%s; not used", error.message);
    return verdict;
}

/*
 * libdebuginfod checks nothing, and would hand a wrong file out for ever, to other programs too.
 * They share its cache, so a file goes only when it is proven wrong: by its ID, or by being broken
 * as it arrives or when the user asks to fetch again.
 */
static void try_download(struct progress *progress, const struct candidate *candidate)
{
    struct search *search = progress->search;
    const char *path = candidate->place.path;
    bool wants_servers = progress->request->reach == REACH_SERVERS;
    bool may_fetch = wants_servers && fetch_is_enabled(search->context);

    if (file_identity_at(path).size) {
        enum verdict old = try_candidate(progress, candidate);
        bool is_wrong = old == VERDICT_ANOTHER_ID ||
                        (old == VERDICT_BROKEN && search->context->settings.refetch);

        if (!is_wrong || !may_fetch)
            return;
        unlink(path);
    }

    if (wants_servers)
        search_fetch(search, candidate->download_id, fetch_kind_of(progress->request));

    enum verdict verdict = try_candidate(progress, candidate);

    if (may_fetch && (verdict == VERDICT_ANOTHER_ID || verdict == VERDICT_BROKEN))
        unlink(path);
}

static bool offer_to_tree(const struct candidates *candidates, const struct candidate *candidate)
{
    const struct place *place = &candidate->place;
    struct file_tree *tree = candidates->search->tree;
    struct progress progress = {candidates->search, candidates->request};

    if (place->is_in_tree) {
        tree->try_inside(tree, place->path, candidates->are_by_name);
        return true;
    }

    AUTO_FREE char *path = path_in_root(place->root, place->path);

    if (candidate->kind == CANDIDATE_DOWNLOAD && tree->wants_download(tree, path))
        try_download(&progress, candidate);

    bool is_new = candidate->kind != CANDIDATE_DOWNLOAD || progress.best;

    elf_file_close(progress.best);
    return tree->try_outside(tree, path, is_new ? place->path : NULL, candidates->are_by_name);
}

void locate_in_tree(struct context *context, struct file_tree *tree, const struct request *request)
{
    CLEANUP(search_deinit) struct search search = {context, .tree = tree};
    CLEANUP(candidates_deinit) struct candidates candidates = {&search, request};

    for (const struct candidate *next; (next = candidates_next(&candidates));) {
        if (!offer_to_tree(&candidates, next))
            return;
    }
}

struct elf_file *locate_file(struct search *search, const struct request *request)
{
    CLEANUP(candidates_deinit) struct candidates candidates = {search, request};
    struct progress progress = {search, request};
    const struct candidate *next;

    while (!progress.done && !search->is_pending && (next = candidates_next(&candidates))) {
        if (next->kind == CANDIDATE_DOWNLOAD)
            try_download(&progress, next);
        else
            try_candidate(&progress, next);
    }
    return progress.best;
}

bool locate_path(struct context *context, const struct request *request,
                 bool (*try_path)(void *argument, const char *path), void *argument)
{
    CLEANUP(search_deinit) struct search search = {context};
    CLEANUP(candidates_deinit) struct candidates candidates = {&search, request};

    for (const struct candidate *next; (next = candidates_next(&candidates));) {
        AUTO_FREE char *path = path_in_root(next->place.root, next->place.path);

        if (try_path(argument, path))
            return true;
    }
    return false;
}

struct request request_for_debug_file(const struct elf_file *binary,
                                      const struct place_list *places, enum reach reach)
{
    struct debuglink link = elf_debuglink(binary);

    return (struct request){
        .wanted = WANT_DEBUG_FILE,
        .reach = reach,
        .build_id = binary->build_id,
        .name = link.name.data,
        .has_crc = link.name.data != NULL,
        .crc = link.crc,
        .referrer = binary,
        .referrer_places = places,
    };
}

struct elf_file *locate_alt_file(struct search *search, const struct elf_file *debug)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct altlink link = elf_altlink(debug);
    AUTO_FREE char *build_id = build_id_of_bytes(link.build_id);

    if (!build_id)
        return NULL;

    place_list_add_file(&places, search->context, search->object_root, debug->path);
    return locate_file(search, &(struct request){WANT_ALT_FILE, REACH_SERVERS, build_id,
                                                 link.name.data, .referrer_places = &places});
}

void locate_explain_miss(const struct context *context, const char *subject, const char *wanted,
                         struct error *error)
{
    if (fetch_is_enabled(context))
        error_set(error, ENOENT, "%s: no %s was found; %s shows where it was looked for", subject,
                  wanted, setting_name(SETTING_VERBOSE));
    else
        error_set(error, ENOENT,
                  "%s: no %s was found; install its debug package, or set DEBUGINFOD_URLS", subject,
                  wanted);
}
