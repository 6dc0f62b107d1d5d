/*
 * Downloads into the debuginfod client's cache, which GDB and others share. What arrives is not
 * checked here. A server that stays silent is waited for once, and then dropped for as long as the
 * context lives; one that proves alive, or is sending, is waited for. Only the context's own thread
 * may fetch.
 */
#pragma once

#include <stdbool.h>

#include "context/context.h"

enum fetch_kind { FETCH_DEBUG_FILE, FETCH_EXECUTABLE, FETCH_SOURCE };

/* False under --offline, and when DEBUGINFOD_URLS is empty. */
bool fetch_is_enabled(const struct context *context);

/* These give a path that the caller frees, or NULL when there is no home to put a cache in. */
char *fetch_cache_directory(void);
char *fetch_cache_path(const char *build_id, enum fetch_kind kind);

enum fetch_result { FETCH_ABSENT, FETCH_PRESENT, FETCH_QUEUED };

/*
 * A file that is present lies at fetch_cache_path(). The servers are asked for it at most once in
 * an epoch. A file that is there, or a remembered miss, costs one stat. Without `may_wait`, a file
 * that a server would have to be asked for is only queued.
 */
enum fetch_result fetch_file(struct context *context, const char *build_id, enum fetch_kind kind,
                             bool may_wait);

/* Fetches a source file by its path in the DWARF. Returns a path to free, or NULL. */
char *fetch_source(struct context *context, const char *build_id, const char *source);

/* Fetches all that were queued, side by side. Work that failed with ERROR_PENDING can then be done
 * again. */
void fetch_queued(struct context *context);
