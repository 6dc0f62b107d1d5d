#include "locate/place.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

struct place place_make(const char *root, char *path)
{
    struct place place = {.root = root ? must_strdup(root) : NULL};

    place.path = path;
    return place;
}

void place_deinit(struct place *place)
{
    free(place->root);
    free(place->path);
    *place = (struct place){0};
}

struct place place_like(const struct place *model, char *path)
{
    struct place place = place_make(model->root, path);

    place.is_in_tree = model->is_in_tree;
    return place;
}

void place_list_add(struct place_list *list, const char *root, char *path)
{
    *ARRAY_PUSH(list) = place_make(root, path);
}

void place_list_deinit(struct place_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        place_deinit(&list->items[i]);
    free(list->items);
    *list = (struct place_list){0};
}

/* The part of `path` below `root`, or NULL. */
static const char *below(const char *root, const char *path)
{
    size_t length = root ? strlen(root) : 0;

    while (length && root[length - 1] == '/')
        length--;
    return root && strncmp(path, root, length) == 0 && path[length] == '/' ? path + length : NULL;
}

static void add_real_path(struct place_list *list, const char *root, const char *path)
{
    AUTO_FREE char *real_root = root ? realpath(root, NULL) : NULL;
    const char *inside = below(real_root, path);

    place_list_add(list, inside ? root : NULL, must_strdup(inside ? inside : path));
}

void place_list_add_file(struct place_list *list, const struct context *context,
                         const char *object_root, const char *path)
{
    const char *inside = below(object_root, path);
    struct stat status;

    /* realpath would turn /proc/PID/root into our own root. */
    if (inside) {
        place_list_add(list, object_root, must_strdup(inside));
        return;
    }

    AUTO_FREE char *real_path = realpath(path, NULL);

    add_real_path(list, context->settings.root, real_path ? real_path : path);
    if (!real_path || strcmp(real_path, path) == 0 || lstat(path, &status) != 0 ||
        !S_ISLNK(status.st_mode))
        return;

    AUTO_FREE char *directory = path_directory(path);
    AUTO_FREE char *real_directory = realpath(directory, NULL);
    AUTO_FREE char *link = path_join(real_directory ? real_directory : directory, path_name(path));

    add_real_path(list, context->settings.root, link);
}
