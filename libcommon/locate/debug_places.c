#include "locate/debug_places.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "elf/build_id.h"

/* When --debug-dir is another root's usr/lib/debug, an absolute link in it means that root. */
static void reroot_absolute_link(struct place *place, const char *directory, const char *name)
{
    char first;

    if (place->root || place->is_in_tree || readlink(place->path, &first, 1) != 1 || first != '/')
        return;

    AUTO_FREE char *root = realpath(directory, NULL);

    if (!text_ends_with(text_of(root), SYSTEM_DEBUG_DIRECTORY))
        return;
    root[strlen(root) - strlen(SYSTEM_DEBUG_DIRECTORY)] = '\0';

    AUTO_FREE char *inside = path_join(SYSTEM_DEBUG_DIRECTORY, name);
    AUTO_FREE char *target = path_in_root(root, inside);

    if (*root && file_identity_at(target).inode) {
        place_deinit(place);
        *place = place_make(root, take_pointer(&inside));
    }
}

static void add_inside(const struct gathering *gathering, const struct place *directory,
                       const char *name)
{
    struct place place = place_like(directory, path_join(directory->path, name));

    reroot_absolute_link(&place, directory->path, name);
    add_candidate(gathering, CANDIDATE_PLACE, place);
}

static void add_named_by(const struct gathering *gathering, const struct place *referrer,
                         const char *name)
{
    struct place machine = search_machine(gathering->search);

    add_candidate(gathering, CANDIDATE_PLACE, place_named_by(&machine, referrer, name));
}

/* Folders laid out as /usr/lib/debug is */

void add_debug_directories(const struct search *search, struct place_list *directories)
{
    const struct settings *settings = &search->context->settings;
    struct place machine = search_machine(search);

    for (size_t i = 0; i < settings->debug_dirs.count; i++)
        place_list_add(directories, NULL, must_strdup(settings->debug_dirs.items[i]));
    if (search->object_root)
        place_list_add(directories, search->object_root, must_strdup(SYSTEM_DEBUG_DIRECTORY));
    *ARRAY_PUSH(directories) = place_like(&machine, must_strdup(SYSTEM_DEBUG_DIRECTORY));
}

static void add_by_build_id(const struct gathering *gathering, const struct place *directory)
{
    CLEANUP(string_list_deinit) struct string_list spellings = {0};
    enum wanted wanted = gathering->request->wanted;
    const char *suffix = wanted == WANT_EXECUTABLE ? "" : wanted == WANT_DWP ? ".dwp" : ".debug";

    build_id_add_spellings(gathering->request->build_id, &spellings);
    for (size_t i = 0; i < spellings.count; i++) {
        const char *id = spellings.items[i];
        AUTO_FREE char *name = must_format(".build-id/%.2s/%s%s", id, id + 2, suffix);

        add_inside(gathering, directory, name);
    }
}

static void add_by_dwz_name(const struct gathering *gathering, const struct place *directory)
{
    const char *inside = strstr(gathering->request->name, "/.dwz/");

    if (inside && !strstr(inside, "/../"))
        add_inside(gathering, directory, inside);
}

void from_build_id_folders(const struct gathering *gathering)
{
    CLEANUP(place_list_deinit) struct place_list directories = {0};

    add_debug_directories(gathering->search, &directories);
    for (size_t i = 0; i < directories.count; i++)
        add_by_build_id(gathering, &directories.items[i]);
}

/* A build ID proves a debug file wherever it lies. */
void from_outside_root(const struct gathering *gathering)
{
    const struct place directory = {NULL, SYSTEM_DEBUG_DIRECTORY};

    if (!gathering->context->settings.root)
        return;

    add_by_build_id(gathering, &directory);
    if (gathering->request->wanted == WANT_ALT_FILE && gathering->request->name)
        add_by_dwz_name(gathering, &directory);

    for (size_t i = 0; i < gathering->candidates->count; i++)
        gathering->candidates->items[i].kind = CANDIDATE_GUESS;
}

/* Where the debug folders would have `name`, if it belonged beside the referrer. */
static void add_mirrored(const struct gathering *gathering, const struct place *referrer,
                         const char *name)
{
    CLEANUP(place_list_deinit) struct place_list directories = {0};
    AUTO_FREE char *beside = path_directory(referrer->path);
    AUTO_FREE char *mirrored = path_join(beside, name);
    struct text below_usr = text_of(mirrored);

    /* Since /usr was merged, /usr/lib/x and /lib/x are one file, with two such places. */
    AUTO_FREE char *twin = text_take_prefix(&below_usr, "/usr/") ? path_join("/", below_usr.data)
                                                                 : path_join("/usr", mirrored);

    add_debug_directories(gathering->search, &directories);
    for (size_t i = 0; i < directories.count; i++) {
        add_inside(gathering, &directories.items[i], mirrored);
        add_inside(gathering, &directories.items[i], twin);
        if (i < gathering->context->settings.debug_dirs.count)
            add_inside(gathering, &directories.items[i], name);
    }
}

/* A kernel module has no debuglink: its debug file has its own path, less any compression. */
void from_own_name(const struct gathering *gathering)
{
    const struct request *request = gathering->request;
    const struct place_list *referrers = request->referrer_places;
    struct candidates *candidates = gathering->candidates;

    if (request->name || request->kernel_module || !referrers)
        return;

    for (size_t i = 0; i < referrers->count; i++) {
        AUTO_FREE char *name = must_strdup(path_name(referrers->items[i].path));
        char *ending = strstr(name, ".ko.");

        if (ending)
            ending[strlen(".ko")] = '\0';

        AUTO_FREE char *suffixed = must_format("%s.debug", name);

        add_mirrored(gathering, &referrers->items[i], name);
        add_mirrored(gathering, &referrers->items[i], suffixed);
    }

    for (size_t i = 0; i < candidates->count; i++)
        candidates->items[i].kind = CANDIDATE_GUESS;
}

/* Places that the referrer names */

void from_debuglink(const struct gathering *gathering)
{
    const struct place_list *referrers = gathering->request->referrer_places;
    const char *name = path_name(gathering->request->name);
    AUTO_FREE char *hidden = path_join(".debug", name);

    for (size_t i = 0; i < referrers->count; i++) {
        add_named_by(gathering, &referrers->items[i], name);
        add_named_by(gathering, &referrers->items[i], hidden);
        add_mirrored(gathering, &referrers->items[i], name);
    }
}

void from_altlink(const struct gathering *gathering)
{
    CLEANUP(place_list_deinit) struct place_list directories = {0};
    const struct place_list *referrers = gathering->request->referrer_places;
    const char *name = gathering->request->name;

    /* First under --debug-dir: the host may have another version at the absolute path. */
    add_debug_directories(gathering->search, &directories);
    for (size_t i = 0; i < directories.count; i++)
        add_by_dwz_name(gathering, &directories.items[i]);

    for (size_t i = 0; i < referrers->count; i++) {
        add_named_by(gathering, &referrers->items[i], name);
        add_named_by(gathering, &referrers->items[i], path_name(name));
    }
    for (size_t i = 0; i < gathering->context->settings.debug_dirs.count; i++)
        add_inside(gathering, &directories.items[i], path_name(name));
}

/* The referrers are the binary and its debug file, and it may be named after either. */
void from_dwp_name(const struct gathering *gathering)
{
    const struct place_list *referrers = gathering->request->referrer_places;
    const char *name = gathering->request->name;
    const char *chosen = gathering->context->settings.dwp;

    if (chosen) {
        add_candidate(gathering, CANDIDATE_PLACE, place_make(NULL, must_strdup(chosen)));
        return;
    }

    for (size_t i = 0; i < referrers->count; i++) {
        AUTO_FREE char *own_name = must_format("%s.dwp", path_name(referrers->items[i].path));

        add_named_by(gathering, &referrers->items[i], own_name);
        if (strcmp(own_name, name) != 0)
            add_named_by(gathering, &referrers->items[i], name);
    }
    add_mirrored(gathering, referrers->items, name);
}

void from_dwo_name(const struct gathering *gathering)
{
    const struct settings *settings = &gathering->context->settings;
    const struct request *request = gathering->request;
    const char *name = request->name;
    bool is_relative = name[0] != '/';
    AUTO_FREE char *as_built = is_relative && request->compilation_directory
                                   ? path_join(request->compilation_directory, name)
                                   : NULL;

    for (size_t i = 0; i < request->referrer_places->count; i++) {
        const struct place *referrer = &request->referrer_places->items[i];

        if (as_built && (i == 0 || as_built[0] != '/'))
            add_named_by(gathering, referrer, as_built);
        if (is_relative || i == 0)
            add_named_by(gathering, referrer, name);
        if (path_name(name) != name)
            add_named_by(gathering, referrer, path_name(name));
    }

    for (size_t i = 0; i < settings->debug_dirs.count; i++) {
        const char *directory = settings->debug_dirs.items[i];

        add_candidate(gathering, CANDIDATE_PLACE, place_make(directory, must_strdup(name)));
        add_candidate(gathering, CANDIDATE_PLACE,
                      place_make(directory, must_strdup(path_name(name))));
    }

    /* A reproducible build records "." or a made-up folder, and is debugged from its own. */
    if (settings->root || gathering->search->tree || !is_relative)
        return;
    if (as_built && as_built[0] != '/')
        add_candidate(gathering, CANDIDATE_GUESS, place_make(NULL, must_strdup(as_built)));
    add_candidate(gathering, CANDIDATE_GUESS, place_make(NULL, must_strdup(name)));
}
