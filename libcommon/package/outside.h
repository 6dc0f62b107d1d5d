/* Brings in the debug files that a set lacks, from --debug-dir and from debuginfod. */
#pragma once

#include "package/set.h"

/* Each joins the set as if it lay under /usr/lib/debug. The host's own is never searched. */
void add_outside_files(struct package_set *set, const struct verify_settings *settings);
