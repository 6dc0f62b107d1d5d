/*
 * Finds binaries by build ID where no link leads to them: under --search, in perf's ~/.debug, as
 * our own vDSO, and in the system's binary and library folders. A folder is read on first need, and
 * its IDs are remembered in the cache, so that the next run opens only the files that are new.
 */
#pragma once

#include "base/map.h"
#include "index/index.h"

/* The files below some folders, by ID. */
struct shelf {
    struct {
        struct shelved_file *items;
        size_t count, capacity;
    } files;
    struct text_map newest_by_id;
    struct arena strings;
    double stale_at; /* 0 until it has been read */
    unsigned waits_seen;
};

/* Set the first two, which are borrowed, and zero the rest. */
struct catalog {
    const struct index_options *options;
    const struct string_list *search; /* or NULL */
    struct shelf searched, system;
};

void catalog_deinit(struct catalog *catalog);

/* As index_open_build_id(), with these places added. The caller closes the index. */
struct index *catalog_open(struct catalog *catalog, const char *build_id, bool needs_offsets,
                           struct error *error);
