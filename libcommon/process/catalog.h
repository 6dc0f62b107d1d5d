/*
 * Finds binaries by build ID where no .build-id link leads to them: under --search, in perf's
 * ~/.debug, as our own vDSO, and in the system's binary and library folders.
 */
#pragma once

#include "index/index.h"
#include "process/shelf.h"

struct shelf_list {
    struct shelf *items;
    size_t count, capacity;
};

/* Set the first two, which are borrowed, and zero the rest. */
struct catalog {
    const struct index_options *options;
    const struct string_list *search; /* or NULL */

    bool has_shelves;
    struct shelf_list searched, system;
};

void catalog_deinit(struct catalog *catalog);

/* As index_open_build_id(), with these places added. The caller closes the index. */
struct index *catalog_open(struct catalog *catalog, const char *build_id, bool needs_offsets,
                           struct error *error);
