/*
 * Downloads into the debuginfod client's cache, which GDB and others share. What arrives is not
 * checked here. A server that stays silent is waited for once, and then dropped for as long as the
 * context lives; one that proves alive, or is sending, is waited for.
 */
#pragma once

#include <stdbool.h>

#include "context/context.h"

enum fetch_kind { FETCH_DEBUG_FILE, FETCH_EXECUTABLE };

/* False under --offline, and when DEBUGINFOD_URLS is empty. */
bool fetch_is_enabled(const struct context *context);

/* These give a path that the caller frees, or NULL when there is no home to put a cache in. */
char *fetch_cache_directory(void);
char *fetch_cache_path(const char *build_id, enum fetch_kind kind);

/*
 * True when the file is now at fetch_cache_path(). The servers are asked for it at most once in an
 * epoch. A file that is there, or a remembered miss, costs one stat.
 */
bool fetch_file(struct context *context, const char *build_id, enum fetch_kind kind);

/*
 * Fetching many files side by side. Between the first two calls, fetch_file() only notes the first
 * file that it would have to ask a server for, and fails. Work that met that must keep nothing of
 * what it found, and be done again after fetch_deferred_files().
 */
void fetch_begin_deferring(struct context *context);
bool fetch_end_deferring(struct context *context); /* true when a file was noted */
bool fetch_was_deferred(struct context *context);  /* the same, without ending it */

/* Asks for all that were noted. fetch_file() asks for none of them again until a refresh. */
void fetch_deferred_files(struct context *context);
