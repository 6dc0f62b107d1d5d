#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

#define MOST_LINKS 40

char *path_join(const char *directory, const char *name)
{
    while (*name == '/')
        name++;
    return must_format("%s%s%s", directory, text_ends_with(text_of(directory), "/") ? "" : "/",
                       name);
}

char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return must_strdup(".");
    return text_copy((struct text){path, slash == path ? 1 : (size_t)(slash - path)});
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static void drop_last_component(struct buffer *path, size_t root_size)
{
    while (path->size > root_size && path->data[--path->size] != '/')
        continue;
}

char *path_resolve(const char *root, const char *path, link_reader *read_link, void *context)
{
    CLEANUP(buffer_deinit) struct buffer resolved = {0};
    AUTO_FREE char *pending = must_strdup(path);
    struct text rest = text_of(pending);
    size_t root_size = strlen(root);
    unsigned links = 0;

    while (root_size && root[root_size - 1] == '/')
        root_size--;
    buffer_add(&resolved, root, root_size);

    while (rest.size) {
        struct text name = text_take_field(&rest, '/');

        if (text_is(name, ".."))
            drop_last_component(&resolved, root_size);
        if (name.size == 0 || text_is(name, ".") || text_is(name, ".."))
            continue;

        buffer_add_char(&resolved, '/');
        buffer_add_text(&resolved, name);

        struct text target =
            read_link ? read_link(context, buffer_string(&resolved), !rest.size) : (struct text){0};

        if (!target.data)
            continue;

        /* The kernel would follow the rest of a long chain from our root: name nothing at all. */
        if (++links > MOST_LINKS || !target.size)
            return must_strdup("");

        drop_last_component(&resolved, root_size);
        if (target.data[0] == '/')
            resolved.size = root_size;

        char *expanded = must_format("%.*s/%.*s", TEXT_ARGS(target), TEXT_ARGS(rest));

        free(pending);
        pending = expanded;
        rest = text_of(pending);
    }

    return must_strdup(resolved.size ? buffer_string(&resolved) : "/");
}

static struct text read_real_link(void *target, const char *path, bool is_last)
{
    ssize_t size = readlink(path, target, PATH_MAX);

    (void)is_last;
    return size > 0 ? (struct text){target, (size_t)size} : (struct text){0};
}

char *path_in_root(const char *root, const char *path)
{
    char target[PATH_MAX];

    return root ? path_resolve(root, path, read_real_link, target) : must_strdup(path);
}

char *path_normalize(const char *path)
{
    return path_resolve("", path, NULL, NULL);
}

bool path_list(const char *directory, struct string_list *names)
{
    DIR *stream = opendir(directory);

    if (!stream)
        return false;

    for (const struct dirent *entry; (entry = readdir(stream));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            string_list_add(names, entry->d_name);
    }
    closedir(stream);
    return true;
}

bool path_make_directories(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT)
        return false;

    AUTO_FREE char *parent = path_directory(path);

    return strcmp(parent, path) != 0 && path_make_directories(parent) &&
           (mkdir(path, 0700) == 0 || errno == EEXIST);
}

bool path_is_directory(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

char *path_of_user_folder(const char *own_variable, const char *xdg_variable, const char *in_home)
{
    const char *chosen = secure_getenv(own_variable);
    const char *xdg = secure_getenv(xdg_variable);
    const char *home = secure_getenv("HOME");

    if (chosen && *chosen)
        return must_strdup(chosen);
    if (xdg && *xdg == '/')
        return path_join(xdg, "elfbox");
    return home && *home ? must_format("%s/%s/elfbox", home, in_home) : NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

bool path_remove_tree(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0;
}
