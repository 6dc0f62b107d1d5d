/* The options that every command shares for finding files and for the cache. */
#pragma once

#include "cli/command.h"

/* For a line reader's `after_wait`, in each loop that may outlast a file or a process. */
void refresh_command_context(void);

/* --debug-dir, --search, --root, --offline, --fetch-timeout and --refetch. */
extern const struct option_spec search_options[];

/* --no-cache. */
extern const struct option_spec cache_options[];

extern const struct option_spec symbols_only_option[];
