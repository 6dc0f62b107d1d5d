#include "base/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"

#define WORTH_THREADS 8

struct node {
    char *path;
    unsigned type; /* DT_DIR, DT_REG or DT_LNK, or DT_UNKNOWN after a failure */
    int failure;   /* an errno */
    struct {
        struct node *items;
        size_t count, capacity;
    } children;
};

/* The directories at one depth. */
struct level {
    const struct tree_visitor *visitor;
    struct node **items;
    size_t count, capacity;
};

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct node *)left)->path, ((const struct node *)right)->path);
}

static bool is_kept(const struct tree_visitor *visitor, int directory, const char *name,
                    unsigned type)
{
    if (type == DT_DIR)
        return strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
    if (type == DT_REG)
        return visitor->file && (!visitor->is_wanted || visitor->is_wanted(directory, name));
    return type == DT_LNK && visitor->symbolic_link;
}

static void add_child(struct node *parent, const struct tree_visitor *visitor, int directory,
                      const struct dirent *entry)
{
    struct node child = {.type = entry->d_type};
    struct stat status;

    if (child.type == DT_UNKNOWN) {
        if (fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            child.type = IFTODT(status.st_mode);
        else
            child.failure = errno;
    }

    if (child.failure || is_kept(visitor, directory, entry->d_name, child.type)) {
        child.path = path_join(parent->path, entry->d_name);
        *ARRAY_PUSH(&parent->children) = child;
    }
}

static void read_directory(void *context, size_t number, unsigned worker)
{
    const struct level *level = context;
    struct node *node = level->items[number];
    DIR *stream = opendir(node->path);

    (void)worker;
    if (!stream) {
        node->failure = errno;
        return;
    }

    errno = 0;
    for (const struct dirent *entry; (entry = readdir(stream)); errno = 0)
        add_child(node, level->visitor, dirfd(stream), entry);
    node->failure = errno;
    closedir(stream);

    if (node->children.count > 1)
        qsort(node->children.items, node->children.count, sizeof(struct node), compare_paths);
}

static void read_tree(struct node *root, const struct tree_visitor *visitor)
{
    struct level level = {visitor};
    size_t directories = 0;

    *ARRAY_PUSH(&level) = root;

    while (level.count) {
        struct level next = {visitor};

        parallel_for_if(level.count >= WORTH_THREADS, level.count, read_directory, &level);
        report_progress("folders read:", directories += level.count, 0);

        for (size_t i = 0; i < level.count; i++) {
            for (size_t j = 0; j < level.items[i]->children.count; j++) {
                if (level.items[i]->children.items[j].type == DT_DIR)
                    *ARRAY_PUSH(&next) = &level.items[i]->children.items[j];
            }
        }

        free(level.items);
        level = next;
    }
    report_progress_end();
}

static void visit_and_free(struct node *node, const struct tree_visitor *visitor)
{
    struct error error;

    if (node->failure && visitor->unreadable) {
        errno = node->failure;
        error_set_errno(&error, node->path);
        visitor->unreadable(visitor->context, &error);
    }

    if (node->type == DT_REG)
        visitor->file(visitor->context, node->path);
    else if (node->type == DT_LNK)
        visitor->symbolic_link(visitor->context, node->path);

    for (size_t i = 0; i < node->children.count; i++)
        visit_and_free(&node->children.items[i], visitor);
    free(node->children.items);
    free(node->path);
}

void tree_walk(const char *directory, const struct tree_visitor *visitor)
{
    struct node root = {must_strdup(directory), DT_DIR};

    read_tree(&root, visitor);
    visit_and_free(&root, visitor);
}
