#include "locate/candidates.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "locate/debug_places.h"
#include "locate/folders.h"
#include "locate/store.h"
#include "locate/vdso.h"

#define WANT_DEBUG_PARTS (WANT_DEBUG_FILE | WANT_ALT_FILE | WANT_DWO | WANT_DWP)
#define WANT_KERNEL_FILES (WANT_DEBUG_FILE | WANT_VMLINUZ | WANT_SYSTEM_MAP)

static void from_last_path(const struct gathering *gathering)
{
    if (gathering->request->path)
        add_candidate(gathering, CANDIDATE_GUESS,
                      place_make(NULL, must_strdup(gathering->request->path)));
}

/* Folders that follow no layout */

static bool may_serve(const struct request *request, enum listed_kind kind)
{
    if (request->wanted == WANT_DEBUG_FILE)
        return kind != LISTED_STRIPPED && kind != LISTED_OTHER;
    if (request->wanted == WANT_EXECUTABLE && request->build_id)
        return kind >= LISTED_STRIPPED;
    return true;
}

/* The most useful first. */
static void add_listed(const struct gathering *gathering, const struct listing_matches *files)
{
    for (int kind = LISTED_DWARF; kind >= LISTED_OTHER; kind--) {
        for (size_t i = 0; may_serve(gathering->request, kind) && i < files->count; i++) {
            const struct listed_file *file = files->items[i];

            if ((int)file->kind != kind)
                continue;

            struct candidate *candidate = add_candidate(gathering, CANDIDATE_GUESS,
                                                        place_make(NULL, must_strdup(file->path)));

            candidate->offset = file->offset;
            candidate->size = file->size;
        }
    }
}

/* patchelf moves a file's code, and keeps its ID. */
static void warn_of_moved_code(const struct gathering *gathering,
                               const struct listing_matches *files)
{
    const struct listed_file *first = NULL;

    for (size_t i = 0; i < files->count; i++) {
        const struct listed_file *file = files->items[i];

        if (file->kind >= LISTED_STRIPPED && first && file->code_shift != first->code_shift)
            search_warn(gathering->search,
                        "%s and %s have one build ID, but their code at different offsets; give "
                        "%s only the one that ran",
                        first->path, file->path, setting_name(SETTING_SEARCH));
        if (file->kind >= LISTED_STRIPPED && !first)
            first = file;
    }
}

static void from_searched_folders(const struct gathering *gathering)
{
    CLEANUP(listing_matches_deinit) struct listing_matches files = {0};
    const struct request *request = gathering->request;
    const char *build_id = request->wanted == WANT_DWP ? NULL : request->build_id;
    const char *name = request->name ? path_name(request->name) : NULL;

    if (gathering->context->settings.search.count == 0)
        return;

    folders_find_searched(gathering->context, build_id, name, &files);
    search_log_listing(&gathering->search->log, build_id, name, listing_matches_digest(&files));
    add_listed(gathering, &files);

    if (request->wanted == WANT_EXECUTABLE && build_id)
        warn_of_moved_code(gathering, &files);
}

static void add_installed(const struct gathering *gathering, bool reread)
{
    CLEANUP(listing_matches_deinit) struct listing_matches files = {0};

    folders_find_installed(gathering->context, gathering->request->build_id, reread, &files);
    add_listed(gathering, &files);
}

static void from_system_as_remembered(const struct gathering *gathering)
{
    add_installed(gathering, false);
}

static void from_system_as_it_is(const struct gathering *gathering)
{
    add_installed(gathering, true);
}

static void add_if_there(const struct gathering *gathering, const char *root, const char *folder)
{
    AUTO_FREE char *inside = path_join(folder, gathering->request->name);
    AUTO_FREE char *path = path_in_root(root, inside);
    struct stat status;

    if (!gathering->request->build_id && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        add_candidate(gathering, CANDIDATE_GUESS, place_make(NULL, take_pointer(&path)));
}

static void from_working_folder(const struct gathering *gathering)
{
    if (!gathering->context->settings.root)
        add_if_there(gathering, NULL, ".");
}

static void from_system_by_name(const struct gathering *gathering)
{
    CLEANUP(place_list_deinit) struct place_list folders = {0};

    folders_add_system(gathering->context, &folders);
    for (size_t i = 0; i < folders.count; i++)
        add_if_there(gathering, folders.items[i].root, folders.items[i].path);
}

/* What other programs keep */

static void from_own_vdso(const struct gathering *gathering)
{
    if (own_vdso().data)
        add_candidate(gathering, CANDIDATE_VDSO, place_make(NULL, must_strdup(VDSO_NAME)));
}

/* Each link leads to a folder with the files in it, or for an old perf, to the executable. */
static void from_perf(const struct gathering *gathering)
{
    static const char *const executable[] = {"/elf", "/vdso", "", NULL};
    static const char *const debug_file[] = {"/debug", NULL};
    static const char *const kallsyms[] = {"/kallsyms", NULL};
    enum wanted wanted = gathering->request->wanted;
    CLEANUP(string_list_deinit) struct string_list spellings = {0};
    const char *home = getenv("HOME");
    struct stat status;

    if (home && *home)
        build_id_add_spellings(gathering->request->build_id, &spellings);

    for (size_t i = 0; i < spellings.count; i++) {
        const char *id = spellings.items[i];
        const char *const *ending = wanted == WANT_EXECUTABLE ? executable
                                    : wanted == WANT_KALLSYMS ? kallsyms
                                                              : debug_file;

        for (; *ending; ending++) {
            AUTO_FREE char *path =
                must_format("%s/.debug/.build-id/%.2s/%s%s", home, id, id + 2, *ending);

            /* Under sudo, HOME may be someone else's. */
            if (stat(path, &status) != 0 ||
                (S_ISREG(status.st_mode) && (status.st_uid == geteuid() || status.st_uid == 0)))
                add_candidate(gathering, CANDIDATE_GUESS, place_make(NULL, take_pointer(&path)));
        }
    }
}

static void from_debuginfod(const struct gathering *gathering)
{
    CLEANUP(string_list_deinit) struct string_list spellings = {0};

    build_id_add_spellings(gathering->request->build_id, &spellings);
    for (size_t i = 0; i < spellings.count; i++) {
        char *path = fetch_cache_path(spellings.items[i], fetch_kind_of(gathering->request));

        if (path)
            add_candidate(gathering, CANDIDATE_DOWNLOAD, place_make(NULL, path))->download_id =
                must_strdup(spellings.items[i]);
        else if (gathering->request->reach == REACH_SERVERS)
            search_fetch(gathering->search, spellings.items[i],
                         FETCH_DEBUG_FILE); /* says why not */
    }
}

/* A kernel's files */

static void from_kernel_places(const struct gathering *gathering)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    enum candidate_kind kind =
        gathering->where == KERNEL_SEARCHED ? CANDIDATE_GUESS : CANDIDATE_PLACE;

    kernel_places_add(gathering->search, gathering->request, gathering->where, &places);
    for (size_t i = 0; i < places.count; i++)
        add_candidate(gathering, kind, places.items[i]);
    places.count = 0;
}

/* The list */

enum needs { NEEDS_ID = 1 << 0, NEEDS_NAME = 1 << 1, IS_USERS = 1 << 2, IS_HOSTS = 1 << 3 };

static const struct source {
    void (*gather)(const struct gathering *gathering);
    unsigned serves; /* enum wanted */
    unsigned needs;
    enum kernel_places where;
} sources[] = {
    {from_searched_folders, WANT_EXECUTABLE, IS_USERS},
    {from_store, WANT_EXECUTABLE, NEEDS_ID | IS_USERS | IS_HOSTS},
    {from_own_vdso, WANT_EXECUTABLE, NEEDS_ID},
    {from_perf, WANT_EXECUTABLE | WANT_KALLSYMS, NEEDS_ID},
    {from_system_as_remembered, WANT_EXECUTABLE, NEEDS_ID},
    {from_system_as_it_is, WANT_EXECUTABLE, NEEDS_ID},
    {from_last_path, WANT_EXECUTABLE, NEEDS_ID},
    {from_working_folder, WANT_EXECUTABLE, NEEDS_NAME},
    {from_system_by_name, WANT_EXECUTABLE, NEEDS_NAME},
    {from_store_by_name, WANT_EXECUTABLE, NEEDS_NAME | IS_HOSTS},
    {from_dwp_name, WANT_DWP, NEEDS_NAME},
    {from_kernel_places, WANT_KERNEL_FILES, 0, KERNEL_IN_DEBUG_FOLDERS},
    {from_kernel_places, WANT_DEBUG_FILE, 0, KERNEL_BESIDE_VMLINUX},
    {from_kernel_places, WANT_KERNEL_FILES, 0, KERNEL_INSTALLED},
    {from_kernel_places, WANT_DEBUG_FILE, 0, KERNEL_BELOW_DEBUG_FOLDERS},
    {from_build_id_folders, WANT_EXECUTABLE | WANT_DEBUG_FILE | WANT_ALT_FILE | WANT_DWP, NEEDS_ID},
    {from_store, WANT_DEBUG_PARTS, IS_USERS | IS_HOSTS},
    {from_debuglink, WANT_DEBUG_FILE, NEEDS_NAME},
    {from_own_name, WANT_DEBUG_FILE, NEEDS_ID},
    {from_altlink, WANT_ALT_FILE, NEEDS_NAME},
    {from_dwo_name, WANT_DWO, NEEDS_NAME},
    {from_searched_folders, WANT_DEBUG_PARTS, IS_USERS},
    {from_kernel_places, WANT_KERNEL_FILES, IS_USERS, KERNEL_SEARCHED},
    {from_outside_root, WANT_DEBUG_FILE | WANT_ALT_FILE | WANT_DWP, NEEDS_ID | IS_HOSTS},
    {from_perf, WANT_DEBUG_FILE, NEEDS_ID | IS_HOSTS},
    {from_debuginfod, WANT_EXECUTABLE | WANT_DEBUG_FILE | WANT_ALT_FILE, NEEDS_ID},
};

static bool applies(const struct source *source, const struct search *search,
                    const struct request *request)
{
    /* A package must not pass because this machine happens to have its files. */
    if (source->needs & IS_HOSTS && search->tree)
        return false;

    return source->serves & request->wanted && (request->build_id || !(source->needs & NEEDS_ID)) &&
           (request->name || !(source->needs & NEEDS_NAME)) &&
           (request->reach != REACH_NAMED || source->needs & IS_USERS) &&
           (request->reach == REACH_STORE) == (source->gather == from_store_by_name);
}

static void clear(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++) {
        place_deinit(&candidates->items[i].place);
        free(candidates->items[i].download_id);
    }
    candidates->count = 0;
}

bool candidates_next(struct candidates *candidates, struct search *search,
                     const struct request *request)
{
    clear(candidates);

    while (candidates->count == 0 && candidates->next_source < COUNT_OF(sources)) {
        const struct source *source = &sources[candidates->next_source++];

        if (applies(source, search, request))
            source->gather(
                &(struct gathering){candidates, search, search->context, request, source->where});

        for (size_t i = 0; i < candidates->count; i++)
            candidates->items[i].from_name = source->needs & NEEDS_NAME;
    }
    return candidates->count > 0;
}

void candidates_deinit(struct candidates *candidates)
{
    clear(candidates);
    free(candidates->items);
}
