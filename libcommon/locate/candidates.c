#include "locate/candidates.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "locate/debug_places.h"
#include "locate/folders.h"
#include "locate/kernel_places.h"
#include "locate/store.h"
#include "locate/vdso.h"

#define WANT_PARTS_BY_ID (WANT_DEBUG_FILE | WANT_ALT_FILE | WANT_DWP)
#define WANT_DEBUG_PARTS (WANT_PARTS_BY_ID | WANT_DWO)
#define WANT_KERNEL_FILES (WANT_DEBUG_FILE | WANT_VMLINUZ | WANT_SYSTEM_MAP)

struct candidate *add_candidate(struct candidates *candidates, struct place place)
{
    *ARRAY_PUSH(candidates) = (struct candidate){candidates->kind, place};
    return &candidates->items[candidates->count - 1];
}

struct candidate *add_candidate_path(struct candidates *candidates, char *path)
{
    return add_candidate(candidates, place_make(NULL, path));
}

static void from_last_path(struct candidates *candidates)
{
    if (candidates->request->path)
        add_candidate_path(candidates, must_strdup(candidates->request->path));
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
static void add_listed(struct candidates *candidates, const struct listing_matches *files)
{
    for (int kind = LISTED_DWARF; kind >= LISTED_OTHER; kind--) {
        for (size_t i = 0; may_serve(candidates->request, kind) && i < files->count; i++) {
            const struct listed_file *file = files->items[i];

            if ((int)file->kind != kind)
                continue;

            struct candidate *candidate = add_candidate_path(candidates, must_strdup(file->path));

            candidate->offset = file->offset;
            candidate->size = file->size;
        }
    }
}

/* patchelf moves a file's code, and keeps its ID. */
static void warn_of_moved_code(struct candidates *candidates, const struct listing_matches *files)
{
    const struct listed_file *first = NULL;

    for (size_t i = 0; i < files->count; i++) {
        const struct listed_file *file = files->items[i];

        if (file->kind >= LISTED_STRIPPED && first && file->code_shift != first->code_shift)
            search_warn(candidates->search,
                        "%s and %s have one build ID, but their code at different offsets; give "
                        "%s only the one that ran",
                        first->path, file->path, setting_name(SETTING_SEARCH));
        if (file->kind >= LISTED_STRIPPED && !first)
            first = file;
    }
}

static void from_searched_folders(struct candidates *candidates)
{
    CLEANUP(listing_matches_deinit) struct listing_matches files = {0};
    const struct request *request = candidates->request;
    const char *build_id = request->wanted == WANT_DWP ? NULL : request->build_id;
    const char *name = request->name ? path_name(request->name) : NULL;

    if (candidates->search->context->settings.search.count == 0)
        return;

    search_find_listed(candidates->search, build_id, name, &files);
    add_listed(candidates, &files);

    if (request->wanted == WANT_EXECUTABLE && build_id)
        warn_of_moved_code(candidates, &files);
}

static void add_installed(struct candidates *candidates, bool reread)
{
    CLEANUP(listing_matches_deinit) struct listing_matches files = {0};

    folders_find_installed(candidates->search->context, candidates->request->build_id, reread,
                           &files);
    add_listed(candidates, &files);
}

static void from_system_as_remembered(struct candidates *candidates)
{
    add_installed(candidates, false);
}

static void from_system_as_it_is(struct candidates *candidates)
{
    add_installed(candidates, true);
}

static void add_if_there(struct candidates *candidates, const char *root, const char *folder)
{
    AUTO_FREE char *inside = path_join(folder, candidates->request->name);
    AUTO_FREE char *path = path_in_root(root, inside);
    struct stat status;

    if (!candidates->request->build_id && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        add_candidate_path(candidates, take_pointer(&path));
}

static void from_working_folder(struct candidates *candidates)
{
    if (!candidates->search->context->settings.root)
        add_if_there(candidates, NULL, ".");
}

static void from_system_by_name(struct candidates *candidates)
{
    CLEANUP(string_list_deinit) struct string_list folders = {0};
    const char *root = candidates->search->context->settings.root;

    folders_add_system(root, false, &folders);
    for (size_t i = 0; i < folders.count; i++)
        add_if_there(candidates, root, folders.items[i]);
}

/* What other programs keep */

static void from_own_vdso(struct candidates *candidates)
{
    if (own_vdso().data)
        add_candidate_path(candidates, must_strdup(VDSO_NAME));
}

/* Each link leads to a folder with the files in it, or for an old perf, to the executable. */
static void from_perf(struct candidates *candidates)
{
    static const char *const executable[] = {"/elf", "/vdso", "", NULL};
    static const char *const debug_file[] = {"/debug", NULL};
    static const char *const kallsyms[] = {"/kallsyms", NULL};
    enum wanted wanted = candidates->request->wanted;
    CLEANUP(string_list_deinit) struct string_list spellings = {0};
    const char *home = getenv("HOME");
    struct stat status;

    if (home && *home)
        build_id_add_spellings(candidates->request->build_id, &spellings);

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
                add_candidate_path(candidates, take_pointer(&path));
        }
    }
}

static void from_debuginfod(struct candidates *candidates)
{
    CLEANUP(string_list_deinit) struct string_list spellings = {0};

    build_id_add_spellings(candidates->request->build_id, &spellings);
    for (size_t i = 0; i < spellings.count; i++) {
        char *path = fetch_cache_path(spellings.items[i], fetch_kind_of(candidates->request));

        if (path)
            add_candidate_path(candidates, path)->download_id = must_strdup(spellings.items[i]);
        else if (candidates->request->reach == REACH_SERVERS) /* only to say why not */
            search_fetch(candidates->search, spellings.items[i], FETCH_DEBUG_FILE);
    }
}

/* The list */

enum needs {
    NEEDS_ID = 1 << 0,
    NEEDS_NAME = 1 << 1,
    NEEDS_KERNEL = 1 << 2, /* a debug file must be that of a kernel, or of a kernel module */
    IS_USERS = 1 << 3,
    IS_HOSTS = 1 << 4,
};

static const struct source {
    void (*gather)(struct candidates *candidates);
    enum candidate_kind kind;
    unsigned serves; /* enum wanted */
    unsigned needs;
} sources[] = {
    {from_searched_folders, CANDIDATE_GUESS, WANT_EXECUTABLE, IS_USERS},
    {from_store, CANDIDATE_GUESS, WANT_EXECUTABLE, NEEDS_ID | IS_USERS | IS_HOSTS},
    {from_own_vdso, CANDIDATE_VDSO, WANT_EXECUTABLE, NEEDS_ID},
    {from_perf, CANDIDATE_GUESS, WANT_EXECUTABLE | WANT_KALLSYMS, NEEDS_ID},
    {from_system_as_remembered, CANDIDATE_GUESS, WANT_EXECUTABLE, NEEDS_ID},
    {from_system_as_it_is, CANDIDATE_GUESS, WANT_EXECUTABLE, NEEDS_ID},
    {from_last_path, CANDIDATE_GUESS, WANT_EXECUTABLE, NEEDS_ID},
    {from_working_folder, CANDIDATE_GUESS, WANT_EXECUTABLE, NEEDS_NAME},
    {from_system_by_name, CANDIDATE_GUESS, WANT_EXECUTABLE, NEEDS_NAME},
    {from_store_by_name, CANDIDATE_GUESS, WANT_EXECUTABLE, NEEDS_NAME | IS_HOSTS},
    {from_dwp_name, CANDIDATE_PLACE, WANT_DWP, NEEDS_NAME},
    {from_kernel_debug_folders, CANDIDATE_PLACE, WANT_KERNEL_FILES, NEEDS_KERNEL},
    {from_modules_beside_vmlinux, CANDIDATE_PLACE, WANT_DEBUG_FILE, NEEDS_KERNEL},
    {from_installed_kernel, CANDIDATE_PLACE, WANT_KERNEL_FILES, NEEDS_KERNEL},
    {from_modules_under_debug_dirs, CANDIDATE_PLACE, WANT_DEBUG_FILE, NEEDS_KERNEL},
    {from_build_id_folders, CANDIDATE_PLACE, WANT_EXECUTABLE | WANT_PARTS_BY_ID, NEEDS_ID},
    {from_store, CANDIDATE_GUESS, WANT_DEBUG_PARTS, IS_USERS | IS_HOSTS},
    {from_debuglink, CANDIDATE_PLACE, WANT_DEBUG_FILE, NEEDS_NAME},
    {from_own_name, CANDIDATE_GUESS, WANT_DEBUG_FILE, NEEDS_ID},
    {from_altlink, CANDIDATE_PLACE, WANT_ALT_FILE, NEEDS_NAME},
    {from_dwo_name, CANDIDATE_PLACE, WANT_DWO, NEEDS_NAME},
    {from_searched_folders, CANDIDATE_GUESS, WANT_DEBUG_PARTS, IS_USERS},
    {from_searched_kernel, CANDIDATE_GUESS, WANT_KERNEL_FILES, NEEDS_KERNEL | IS_USERS},
    {from_outside_root, CANDIDATE_GUESS, WANT_PARTS_BY_ID, NEEDS_ID | IS_HOSTS},
    {from_perf, CANDIDATE_GUESS, WANT_DEBUG_FILE, NEEDS_ID | IS_HOSTS},
    {from_debuginfod, CANDIDATE_DOWNLOAD, WANT_EXECUTABLE | WANT_DEBUG_FILE | WANT_ALT_FILE,
     NEEDS_ID},
};

static bool applies(const struct source *source, const struct search *search,
                    const struct request *request)
{
    /* A package must not pass because this machine happens to have its files. */
    if (source->needs & IS_HOSTS && search->tree)
        return false;
    if (source->needs & NEEDS_KERNEL && request->wanted == WANT_DEBUG_FILE &&
        !request->is_vmlinux && !request->kernel_module)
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
    candidates->next = candidates->count = 0;
}

static void list_debug_folders(const struct search *search, struct place_list *folders)
{
    const struct settings *settings = &search->context->settings;
    struct place machine = search_machine(search);

    for (size_t i = 0; i < settings->debug_dirs.count; i++)
        place_list_add(folders, NULL, must_strdup(settings->debug_dirs.items[i]));
    if (search->object_root)
        place_list_add(folders, search->object_root, must_strdup(SYSTEM_DEBUG_DIRECTORY));
    *ARRAY_PUSH(folders) = place_like(&machine, must_strdup(SYSTEM_DEBUG_DIRECTORY));
}

const struct candidate *candidates_next(struct candidates *candidates)
{
    if (candidates->next_source == 0)
        list_debug_folders(candidates->search, &candidates->debug_folders);

    while (candidates->next == candidates->count) {
        if (candidates->next_source == COUNT_OF(sources))
            return NULL;

        const struct source *source = &sources[candidates->next_source++];

        clear(candidates);
        candidates->kind = source->kind;
        candidates->are_by_name = source->needs & NEEDS_NAME;
        if (applies(source, candidates->search, candidates->request))
            source->gather(candidates);
    }
    return &candidates->items[candidates->next++];
}

void candidates_deinit(struct candidates *candidates)
{
    clear(candidates);
    free(candidates->items);
    place_list_deinit(&candidates->debug_folders);
}
