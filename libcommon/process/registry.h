/*
 * The open indexes of a stream that names many objects, by path or by build ID. Each is opened
 * once, and a failure is remembered too. When it holds too many, it closes them all and starts
 * again.
 *
 * The registry owns the indexes. One is borrowed until the next registry_open_ call, or, for a
 * caller that sets `before_closing`, until that is called. It serves one thread.
 */
#pragma once

#include "base/map.h"
#include "index/index.h"
#include "process/catalog.h"

struct registry {
    /* Optional: the last moment to use the indexes handed out so far. It must open none. */
    void (*before_closing)(void *context);
    void *context;

    unsigned generation; /* changes whenever an index is closed */

    const struct index_options *options;
    struct catalog catalog;
    struct text_map positions;
    struct {
        struct registry_entry *items;
        size_t count, capacity;
    } entries;
    size_t open_count, footprint;
    struct buffer key;
};

/* `search` lists the files and folders of --search, and may be NULL. Both are borrowed. */
void registry_init(struct registry *registry, const struct index_options *options,
                   const struct string_list *search);
void registry_deinit(struct registry *registry);

/* The object at exactly this origin. */
struct index *registry_open(struct registry *registry, const struct index_origin *origin,
                            struct error *error);

/*
 * The object with this ID, wherever it is: see catalog.h and index/by_id.h. With `needs_offsets`,
 * an index that cannot translate file offsets is a failure.
 */
struct index *registry_open_build_id(struct registry *registry, const char *build_id,
                                     bool needs_offsets, struct error *error);

/*
 * The object that a log or a profile names. The path is read under --root, and may be
 * "app.apk!/lib/x.so". Either it or the ID may be NULL. Given both, a file that is missing or has
 * another ID is passed over, and the object is sought by its ID.
 */
struct index *registry_open_named(struct registry *registry, const char *path, const char *build_id,
                                  bool needs_offsets, struct error *error);

/* Adds why the search by ID failed to why the file itself would not do. */
void registry_explain_both(struct error *by_path, const struct error *by_id);
