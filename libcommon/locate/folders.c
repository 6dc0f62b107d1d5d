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

static void add_listing(struct context *context, struct listing_list *list, const char *folder,
                        bool is_system)
{
    struct file_identity wanted = file_identity_at(folder);
    uint64_t key[] = {wanted.device, wanted.inode};

    if (wanted.inode &&
        (*text_map_insert(&list->inodes, (struct text){(const char *)key, sizeof key}))++ == 0)
        *ARRAY_PUSH(list) = (struct listing){context, must_strdup(folder), is_system};
}

void folders_find_searched(struct context *context, const char *build_id, const char *name,
                           struct listing_matches *files)
{
    struct listing_list *list = &folders_of(context)->searched;

    for (size_t i = 0; !list->is_made && i < context->settings.search.count; i++)
        add_listing(context, list, context->settings.search.items[i], false);
    list->is_made = true;

    for (size_t i = 0; i < list->count; i++) {
        listing_refresh(&list->items[i]);
        listing_find(&list->items[i], build_id, name, files);
    }
}

static struct listing_list *system_listings(struct context *context)
{
    struct listing_list *list = &folders_of(context)->system;
    CLEANUP(string_list_deinit) struct string_list folders = {0};

    if (!list->is_made)
        folders_add_system(context->settings.root, true, &folders);
    list->is_made = true;

    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *path = path_in_root(context->settings.root, folders.items[i]);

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
        listing_find(&list->items[i], build_id, NULL, files);
    }
}
