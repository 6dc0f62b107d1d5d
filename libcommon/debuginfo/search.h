/*
 * Looking for files. A finder holds the user's settings and keeps a log of each path that it
 * tried, so that a later run can tell by a few stat calls that the search would end the same way.
 */
#pragma once

#include "base/file.h"
#include "base/memory.h"
#include "elf/elf_file.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* What the user asked for. All zero is the default. */
struct search_settings {
    const char *root;              /* --root, or NULL */
    struct string_list debug_dirs; /* --debug-dir; not under the root */
    bool offline, refetch;
    unsigned fetch_timeout; /* seconds, or 0 for the default */
};

/* A path inside a root that it cannot leave. A NULL root is our own. */
struct place {
    char *root, *path;
};

struct place_list {
    struct place *items;
    size_t count, capacity;
};

/* Copies `root`, and takes over `path`. */
void place_list_add(struct place_list *list, const char *root, char *path);
void place_list_deinit(struct place_list *list);
void place_deinit(struct place *place);

struct probe {
    struct place place;
    struct file_identity found;
};

struct finder {
    const struct search_settings *settings;
    const char *object_root; /* a container's tree to search as well, or NULL; borrowed */

    struct {
        struct probe *items;
        size_t count, capacity;
    } probes;
    struct string_list warnings; /* as they were reported */
    bool wanted_fetch;           /* a server might have had more */
    bool unrepeatable;           /* it met a passing fault, such as a lack of descriptors */
};

void finder_deinit(struct finder *finder);

/* Where a file that we have opened lies, with links resolved: under --root if it is inside it. */
struct place finder_locate(const struct finder *finder, const char *path);

/* Adds the folders that hold debug files, in the order to search them. */
void finder_debug_directories(const struct finder *finder, struct place_list *directories);

/* Adds DIR/.build-id/ab/cdef...SUFFIX for each of those folders. */
void finder_add_build_id_places(const struct finder *finder, const char *build_id,
                                const char *suffix, struct place_list *places);

/* Adds where `name` leads when the file at `referrer` mentions it. It never leads out of --root. */
void finder_add_named_place(const struct finder *finder, const struct place *referrer,
                            const char *name, struct place_list *places);

/* Opens a candidate, or returns NULL. One that is there but is unusable gets a warning. */
struct elf_file *finder_try(struct finder *finder, const struct place *place);

void finder_warn(struct finder *finder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
