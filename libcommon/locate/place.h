/* Where a file lies: a path inside a root that it cannot leave. A place owns both strings. */
#pragma once

#include "context/context.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

struct place {
    char *root, *path; /* a NULL root is this machine's own */
    bool is_in_tree;   /* the path is in the search's file_tree, and not on disk */
};

struct place_list {
    struct place *items;
    size_t count, capacity;
};

/* Copies `root`, and takes over `path`. */
struct place place_make(const char *root, char *path);
void place_deinit(struct place *place);

/* Another path in the same root or tree. It takes over `path`. */
struct place place_like(const struct place *model, char *path);

void place_list_add(struct place_list *list, const char *root, char *path);
void place_list_deinit(struct place_list *list);

/*
 * Adds where the file that we reach by `path` really is, and then, if that is a symbolic link,
 * where the link is. They are under --root, or a container's `object_root`, when they lie in it.
 */
void place_list_add_file(struct place_list *list, const struct context *context,
                         const char *object_root, const char *path);
