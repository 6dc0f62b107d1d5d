/* Opens the index of an object that is known only by its build ID. */
#pragma once

#include "index/index.h"

struct id_request {
    const char *build_id;

    /* File offsets will be translated, which a debug file alone usually cannot do. */
    bool needs_offsets;

    /* Optional: a further way to find the run-time file. It returns its open index, or NULL. */
    struct index *(*open_executable)(void *context, const char *build_id);
    void *context;
};

/*
 * Tries, in order: a complete entry in the cache; the run-time file, through `open_executable`,
 * where the cache last saw it, by its .build-id link, or as debuginfod's executable; the debug
 * file; and any entry in the cache. Without the run-time file the layout may say that offsets were
 * rewritten.
 */
struct index *index_open_build_id(const struct id_request *request,
                                  const struct index_options *options, struct error *error);
