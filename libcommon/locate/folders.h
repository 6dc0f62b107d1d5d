/*
 * The folders that follow no layout, and so have to be listed: those of --search, and the system's
 * binary and library folders. The context owns their listings.
 */
#pragma once

#include "locate/listing.h"

/* Adds the files under --search that have this ID or this name. Either may be NULL. */
void folders_find_searched(struct context *context, const char *build_id, const char *name,
                           struct listing_matches *files);

/*
 * Adds the files with this ID in the first of the system's folders that has any: as an earlier run
 * saw them, or with `reread`, as they are.
 */
void folders_find_installed(struct context *context, const char *build_id, bool reread,
                            struct listing_matches *files);

/* Adds the system's folders of programs and libraries, as paths inside `root`. */
void folders_add_system(const char *root, bool has_id, struct string_list *folders);
