#include "base/tree.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/path.h"

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void tell_unreadable(const char *path, const struct tree_visitor *visitor)
{
    struct error error;

    error_set_errno(&error, path);
    if (visitor->unreadable)
        visitor->unreadable(visitor->context, &error);
}

static void visit(const char *path, unsigned type, const struct tree_visitor *visitor)
{
    struct stat status;

    if (type == DT_UNKNOWN) {
        if (lstat(path, &status) != 0) {
            tell_unreadable(path, visitor);
            return;
        }
        type = IFTODT(status.st_mode);
    }

    if (type == DT_DIR)
        tree_walk(path, visitor);
    else if (type == DT_REG)
        visitor->file(visitor->context, path);
    else if (type == DT_LNK && visitor->symbolic_link)
        visitor->symbolic_link(visitor->context, path);
}

void tree_walk(const char *directory, const struct tree_visitor *visitor)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_child, compare_names);

    if (count < 0)
        tell_unreadable(directory, visitor);

    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = path_join(directory, entries[i]->d_name);

        visit(path, entries[i]->d_type, visitor);
        free(entries[i]);
    }
}
