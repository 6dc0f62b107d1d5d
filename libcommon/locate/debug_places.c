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

static void add_inside(struct candidates *candidates, const struct place *directory,
                       const char *name)
{
    struct place place = place_like(directory, path_join(directory->path, name));

    reroot_absolute_link(&place, directory->path, name);
    add_candidate(candidates, place);
}

/* Where `name` leads when the file at `referrer` mentions it. It stays inside the root. */
static void add_named_by(struct candidates *candidates, const struct place *referrer,
                         const char *name)
{
    struct place machine = search_machine(candidates->search);
    bool is_confined = referrer->root || referrer->is_in_tree;
    AUTO_FREE char *directory = path_directory(referrer->path);

    if (name[0] == '/')
        add_candidate(candidates, place_like(is_confined ? referrer : &machine, must_strdup(name)));
    else if (!is_confined && (machine.root || machine.is_in_tree)) /* a typed file outside it */
        add_candidate(candidates, place_make(directory, must_strdup(name)));
    else
        add_candidate(candidates, place_like(referrer, path_join(directory, name)));
}

/* Folders laid out as /usr/lib/debug is */

static void add_by_build_id(struct candidates *candidates, const struct place *directory)
{
    CLEANUP(string_list_deinit) struct string_list spellings = {0};
    enum wanted wanted = candidates->request->wanted;
    const char *suffix = wanted == WANT_EXECUTABLE ? "" : wanted == WANT_DWP ? ".dwp" : ".debug";

    build_id_add_spellings(candidates->request->build_id, &spellings);
    for (size_t i = 0; i < spellings.count; i++) {
        const char *id = spellings.items[i];
        AUTO_FREE char *name = must_format(".build-id/%.2s/%s%s", id, id + 2, suffix);

        add_inside(candidates, directory, name);
    }
}

static void add_by_dwz_name(struct candidates *candidates, const struct place *directory)
{
    const char *inside = strstr(candidates->request->name, "/.dwz/");

    if (inside && !strstr(inside, "/../"))
        add_inside(candidates, directory, inside);
}

void from_build_id_folders(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->debug_folders.count; i++)
        add_by_build_id(candidates, &candidates->debug_folders.items[i]);
}

/* A build ID proves a debug file wherever it lies. */
void from_outside_root(struct candidates *candidates)
{
    const struct place directory = {NULL, SYSTEM_DEBUG_DIRECTORY};

    if (!candidates->search->context->settings.root)
        return;

    add_by_build_id(candidates, &directory);
    if (candidates->request->wanted == WANT_ALT_FILE && candidates->request->name)
        add_by_dwz_name(candidates, &directory);
}

/* Where the debug folders would have `name`, if it belonged beside the referrer. */
static void add_mirrored(struct candidates *candidates, const struct place *referrer,
                         const char *name)
{
    AUTO_FREE char *beside = path_directory(referrer->path);
    AUTO_FREE char *mirrored = path_join(beside, name);
    struct text below_usr = text_of(mirrored);

    /* Since /usr was merged, /usr/lib/x and /lib/x are one file, with two such places. */
    AUTO_FREE char *twin = text_take_prefix(&below_usr, "/usr/") ? path_join("/", below_usr.data)
                                                                 : path_join("/usr", mirrored);

    for (size_t i = 0; i < candidates->debug_folders.count; i++) {
        add_inside(candidates, &candidates->debug_folders.items[i], mirrored);
        add_inside(candidates, &candidates->debug_folders.items[i], twin);
        if (i < candidates->search->context->settings.debug_dirs.count)
            add_inside(candidates, &candidates->debug_folders.items[i], name);
    }
}

/* A kernel module has no debuglink: its debug file has its own path, less any compression. */
void from_own_name(struct candidates *candidates)
{
    const struct request *request = candidates->request;
    const struct place_list *referrers = request->referrer_places;

    if (request->name || request->kernel_module || !referrers)
        return;

    for (size_t i = 0; i < referrers->count; i++) {
        AUTO_FREE char *name = must_strdup(path_name(referrers->items[i].path));
        char *ending = strstr(name, ".ko.");

        if (ending)
            ending[strlen(".ko")] = '\0';

        AUTO_FREE char *suffixed = must_format("%s.debug", name);

        add_mirrored(candidates, &referrers->items[i], name);
        add_mirrored(candidates, &referrers->items[i], suffixed);
    }
}

/* Places that the referrer names */

void from_debuglink(struct candidates *candidates)
{
    const struct place_list *referrers = candidates->request->referrer_places;
    const char *name = path_name(candidates->request->name);
    AUTO_FREE char *hidden = path_join(".debug", name);

    for (size_t i = 0; i < referrers->count; i++) {
        add_named_by(candidates, &referrers->items[i], name);
        add_named_by(candidates, &referrers->items[i], hidden);
        add_mirrored(candidates, &referrers->items[i], name);
    }
}

void from_altlink(struct candidates *candidates)
{
    const struct place_list *referrers = candidates->request->referrer_places;
    const char *name = candidates->request->name;

    /* First under --debug-dir: the host may have another version at the absolute path. */
    for (size_t i = 0; i < candidates->debug_folders.count; i++)
        add_by_dwz_name(candidates, &candidates->debug_folders.items[i]);

    for (size_t i = 0; i < referrers->count; i++) {
        add_named_by(candidates, &referrers->items[i], name);
        add_named_by(candidates, &referrers->items[i], path_name(name));
    }
    for (size_t i = 0; i < candidates->search->context->settings.debug_dirs.count; i++)
        add_inside(candidates, &candidates->debug_folders.items[i], path_name(name));
}

/* The referrers are the binary and its debug file, and it may be named after either. */
void from_dwp_name(struct candidates *candidates)
{
    const struct place_list *referrers = candidates->request->referrer_places;
    const char *name = candidates->request->name;
    const char *chosen = candidates->search->context->settings.dwp;

    if (chosen) {
        add_candidate_path(candidates, must_strdup(chosen));
        return;
    }

    for (size_t i = 0; i < referrers->count; i++) {
        AUTO_FREE char *own_name = must_format("%s.dwp", path_name(referrers->items[i].path));

        add_named_by(candidates, &referrers->items[i], own_name);
        if (strcmp(own_name, name) != 0)
            add_named_by(candidates, &referrers->items[i], name);
    }
    add_mirrored(candidates, referrers->items, name);
}

void from_dwo_name(struct candidates *candidates)
{
    const struct settings *settings = &candidates->search->context->settings;
    const struct request *request = candidates->request;
    const char *name = request->name;
    bool is_relative = name[0] != '/';
    AUTO_FREE char *as_built = is_relative && request->compilation_directory
                                   ? path_join(request->compilation_directory, name)
                                   : NULL;

    for (size_t i = 0; i < request->referrer_places->count; i++) {
        const struct place *referrer = &request->referrer_places->items[i];

        if (as_built && (i == 0 || as_built[0] != '/'))
            add_named_by(candidates, referrer, as_built);
        if (is_relative || i == 0)
            add_named_by(candidates, referrer, name);
        if (path_name(name) != name)
            add_named_by(candidates, referrer, path_name(name));
    }

    for (size_t i = 0; i < settings->debug_dirs.count; i++) {
        const char *directory = settings->debug_dirs.items[i];

        add_candidate(candidates, place_make(directory, must_strdup(name)));
        add_candidate(candidates, place_make(directory, must_strdup(path_name(name))));
    }

    /* A reproducible build records "." or a made-up folder, and is debugged from its own. */
    if (settings->root || candidates->search->tree || !is_relative)
        return;

    candidates->kind = CANDIDATE_GUESS;
    if (as_built && as_built[0] != '/')
        add_candidate_path(candidates, must_strdup(as_built));
    add_candidate_path(candidates, must_strdup(name));
}
