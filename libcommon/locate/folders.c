#include "locate/folders.h"

#include <glob.h>
#include <stdlib.h>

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

static void listing_list_deinit(void *state)
{
    struct listing_list *list = state;

    for (size_t i = 0; i < list->count; i++)
        listing_deinit(&list->items[i]);
    free(list->items);
    text_map_deinit(&list->inodes);
}

static void add_matching(const char *root, const char *pattern, struct string_list *folders)
{
    if (!strchr(pattern, '*')) {
        string_list_add(folders, pattern);
        return;
    }

    AUTO_FREE char *rooted = path_in_root(root, pattern);
    AUTO_FREE char *parent = path_directory(pattern);
    glob_t matches = {0};

    glob(rooted, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        if (path_is_directory(matches.gl_pathv[i]))
            *ARRAY_PUSH(folders) = path_join(parent, path_name(matches.gl_pathv[i]));
    }
    globfree(&matches);
}

void folders_add_system(const char *root, bool has_id, struct string_list *folders)
{
    for (size_t i = 0; i < COUNT_OF(system_folders); i++) {
        if (has_id || !system_folders[i].needs_id)
            add_matching(root, system_folders[i].pattern, folders);
    }
}

/* Those of --search, or the system's. They are made on first need. */
static struct listing_list *listings_of(struct context *context, bool is_system)
{
    struct listing_list *list =
        context_part(context, is_system ? PART_SYSTEM_LISTINGS : PART_SEARCH_LISTINGS, sizeof *list,
                     listing_list_deinit);
    const char *root = is_system ? context->settings.root : NULL;
    CLEANUP(string_list_deinit) struct string_list system = {0};
    const struct string_list *folders = is_system ? &system : &context->settings.search;

    if (list->is_made)
        return list;
    if (is_system)
        folders_add_system(root, true, &system);

    for (size_t i = 0; i < folders->count; i++) {
        AUTO_FREE char *path = path_in_root(root, folders->items[i]);
        struct file_identity folder = file_identity_at(path);
        uint64_t key[] = {folder.device, folder.inode};

        if (folder.inode &&
            (*text_map_insert(&list->inodes, (struct text){(const char *)key, sizeof key}))++ == 0)
            *ARRAY_PUSH(list) = (struct listing){context, take_pointer(&path), is_system};
    }

    list->is_made = true;
    return list;
}

void folders_find_searched(struct context *context, const char *build_id, const char *name,
                           struct listing_matches *files)
{
    struct listing_list *list = listings_of(context, false);

    for (size_t i = 0; i < list->count; i++) {
        listing_refresh(&list->items[i]);
        listing_find(&list->items[i], build_id, name, files);
    }
}

void folders_find_installed(struct context *context, const char *build_id, bool reread,
                            struct listing_matches *files)
{
    struct listing_list *list = listings_of(context, true);

    for (size_t i = 0; !files->count && i < list->count; i++) {
        if (reread)
            listing_refresh(&list->items[i]);
        else
            listing_recall(&list->items[i]);
        listing_find(&list->items[i], build_id, NULL, files);
    }
}
