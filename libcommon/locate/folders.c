#include "locate/folders.h"

#include <glob.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"

/* The likeliest and smallest come first, since a search stops at the first that has the ID. */
static const struct {
    const char *pattern;
    bool needs_id; /* it holds namesakes of the others' files */
} system_folders[] = {
    {"/usr/lib/*-linux-*"}, {"/lib/*-linux-*"},
    {"/usr/lib64"},         {"/lib64"},
    {"/usr/bin"},           {"/bin"},
    {"/usr/sbin"},          {"/sbin"},
    {"/usr/libexec"},       {"/usr/local/bin"},
    {"/usr/local/sbin"},    {"/usr/lib/systemd"},
    {"/usr/lib32", true},   {"/usr/local/lib64"},
    {"/usr/local/libexec"}, {"/usr/local/lib"},
    {"/usr/lib"},           {"/lib"},
};

struct listing_list {
    struct listing *items;
    size_t count, capacity;
    struct text_map inodes; /* with their devices: one folder may have several names */
    bool is_made;
};

struct folders {
    struct listing_list searched, system;
};

static void listing_list_deinit(struct listing_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        listing_deinit(&list->items[i]);
    free(list->items);
    text_map_deinit(&list->inodes);
}

static void folders_deinit(void *state)
{
    struct folders *folders = state;

    listing_list_deinit(&folders->searched);
    listing_list_deinit(&folders->system);
}

static struct folders *folders_of(struct context *context)
{
    return context_part(context, PART_LISTINGS, sizeof(struct folders), folders_deinit);
}

void listing_matches_deinit(struct listing_matches *files)
{
    free(files->items);
    *files = (struct listing_matches){0};
}

uint64_t listing_matches_digest(const struct listing_matches *files)
{
    uint64_t digest = 0;

    for (size_t i = 0; i < files->count; i++)
        digest = hash64(&files->items[i]->identity, sizeof(struct file_identity), digest);
    return digest;
}

static void add_matching(const char *root, const char *pattern, struct place_list *folders)
{
    if (!strchr(pattern, '*')) {
        place_list_add(folders, root, must_strdup(pattern));
        return;
    }

    AUTO_FREE char *rooted = path_in_root(root, pattern);
    AUTO_FREE char *parent = path_directory(pattern);
    glob_t matches = {0};

    glob(rooted, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        if (path_is_directory(matches.gl_pathv[i]))
            place_list_add(folders, root, path_join(parent, path_name(matches.gl_pathv[i])));
    }
    globfree(&matches);
}

static void add_system_folders(const char *root, bool has_id, struct place_list *folders)
{
    for (size_t i = 0; i < COUNT_OF(system_folders); i++) {
        if (has_id || !system_folders[i].needs_id)
            add_matching(root, system_folders[i].pattern, folders);
    }
}

void folders_add_system(struct context *context, struct place_list *folders)
{
    add_system_folders(context->settings.root, false, folders);
}

static void add_listing(struct context *context, struct listing_list *list, const char *folder,
                        bool is_system)
{
    struct file_identity wanted = file_identity_at(folder);
    uint64_t key[] = {wanted.device, wanted.inode};

    if (wanted.inode &&
        (*text_map_insert(&list->inodes, (struct text){(const char *)key, sizeof key}))++ == 0)
        *ARRAY_PUSH(list) = (struct listing){context, must_strdup(folder), is_system};
}

static void add_with_id(const struct listing *listing, const char *build_id,
                        struct listing_matches *files)
{
    for (const struct listed_file *file = NULL; (file = listing_find_id(listing, build_id, file));)
        *ARRAY_PUSH(files) = file;
}

void folders_find_searched(struct context *context, const char *build_id, const char *name,
                           struct listing_matches *files)
{
    struct listing_list *list = &folders_of(context)->searched;

    for (size_t i = 0; !list->is_made && i < context->settings.search.count; i++)
        add_listing(context, list, context->settings.search.items[i], false);
    list->is_made = true;

    for (size_t i = 0; i < list->count; i++) {
        struct listing *listing = &list->items[i];
        const struct listed_file *file = NULL;

        listing_refresh(listing);
        if (build_id)
            add_with_id(listing, build_id, files);

        while (name && (file = listing_find_name(listing, name, file))) {
            if (!build_id || !file->build_id[0])
                *ARRAY_PUSH(files) = file;
        }
    }
}

static struct listing_list *system_listings(struct context *context)
{
    struct listing_list *list = &folders_of(context)->system;
    CLEANUP(place_list_deinit) struct place_list folders = {0};

    if (!list->is_made)
        add_system_folders(context->settings.root, true, &folders);
    list->is_made = true;

    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *path = path_in_root(folders.items[i].root, folders.items[i].path);

        add_listing(context, list, path, true);
    }
    return list;
}

void folders_find_installed(struct context *context, const char *build_id, bool reread,
                            struct listing_matches *files)
{
    struct listing_list *list = system_listings(context);

    for (size_t i = 0; !files->count && i < list->count; i++) {
        if (reread)
            listing_refresh(&list->items[i]);
        else
            listing_recall(&list->items[i]);
        add_with_id(&list->items[i], build_id, files);
    }
}
