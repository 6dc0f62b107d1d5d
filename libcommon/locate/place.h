/* Where a file lies: a path inside a root that it cannot leave. A place owns both strings. */
#pragma once

#include "context/context.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/*
 * A place is in one of three trees: the host's, whose root is NULL; one below a folder; or a set of
 * packages that were never unpacked, whose files only package/ can see. Nothing on disk can lie
 * below the name of that root.
 */
#define ROOT_PACKAGE_SET "/dev/null/packages"

struct place {
    char *root, *path;
};

struct place_list {
    struct place *items;
    size_t count, capacity;
};

/* Copies `root`, and takes over `path`. */
struct place place_make(const char *root, char *path);
void place_deinit(struct place *place);

bool place_is_in_set(const struct place *place);

void place_list_add(struct place_list *list, const char *root, char *path);
void place_list_deinit(struct place_list *list);

/*
 * Adds where the file that we reach by `path` really is, and then, if that is a symbolic link,
 * where the link is. They are under --root, or a container's `object_root`, when they lie in it.
 */
void place_list_add_file(struct place_list *list, const struct context *context,
                         const char *object_root, const char *path);

/* Where `name` leads when the file at `referrer` mentions it. It never leads out of --root. */
struct place place_named_by(const struct context *context, const struct place *referrer,
                            const char *name);
