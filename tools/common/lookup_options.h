/* The options that every command shares for finding files and for the cache. */
#pragma once

#include "cli/options.h"
#include "index/index.h"

/* What the tables below write into. */
extern struct index_options lookup_settings;

/* --debug-dir, --root, --offline, --fetch-timeout and --refetch. */
extern const struct option_spec search_options[];

/* --no-cache. */
extern const struct option_spec cache_options[];
