/*
 * Downloads into the debuginfod client's cache, which GDB and others share. What arrives is not
 * checked here. A server that stays silent is waited for once, and then dropped for the rest of
 * the run; one that proves alive, or is sending, is waited for.
 */
#pragma once

#include "debuginfo/search.h"

enum fetch_kind { FETCH_DEBUG_FILE, FETCH_EXECUTABLE };

/* False under --offline, and when DEBUGINFOD_URLS is empty. */
bool fetch_is_enabled(const struct search_settings *settings);

/* These give a path that the caller frees, or NULL when there is no home to put a cache in. */
char *fetch_cache_directory(void);
char *fetch_cache_path(const char *build_id, enum fetch_kind kind);

/* True when the file is now at fetch_cache_path(). Any thread may call. */
bool fetch_file(const struct search_settings *settings, const char *build_id, enum fetch_kind kind);
