/* Walks a directory tree in a stable order: each directory's names sorted bytewise, depth first. */
#pragma once

#include "base/error.h"

struct tree_visitor {
    void *context;

    /* The paths are borrowed for the call. Any of these may be NULL. */
    void (*file)(void *context, const char *path);
    void (*symbolic_link)(void *context, const char *path);
    void (*unreadable)(void *context, const struct error *error);

    /* Whether a regular file in an open directory is worth a visit. Threads call it at once. */
    bool (*is_wanted)(int directory, const char *name);
};

/*
 * The directories are read first, on all cores; the visits follow, on this thread. Links below
 * `directory` are never followed. Devices, FIFOs and sockets are passed over.
 */
void tree_walk(const char *directory, const struct tree_visitor *visitor);
