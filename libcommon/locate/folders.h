/*
 * The folders that follow no layout, and so have to be listed: those of --search, and the system's
 * binary and library folders. The context owns their listings.
 */
#pragma once

#include "locate/listing.h"
#include "locate/place.h"

/* The files are borrowed until the next call here. All zero is an empty list. */
struct listing_matches {
    const struct listed_file **items;
    size_t count, capacity;
};

void listing_matches_deinit(struct listing_matches *files);

/* Changes when a file is added to them, taken away or written to. */
uint64_t listing_matches_digest(const struct listing_matches *files);

/* Adds the files under --search that have this ID or this name. Either may be NULL. */
void folders_find_searched(struct context *context, const char *build_id, const char *name,
                           struct listing_matches *files);

/*
 * Adds the files with this ID in the first of the system's folders that has any: as an earlier run
 * saw them, or with `reread`, as they are.
 */
void folders_find_installed(struct context *context, const char *build_id, bool reread,
                            struct listing_matches *files);

/* Adds the folders where the system keeps a program or a library that is known only by name. */
void folders_add_system(struct context *context, struct place_list *folders);
