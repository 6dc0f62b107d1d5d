/* --baseline: the findings of an earlier run, which excuse their like in this one. */
#pragma once

#include "package/set.h"

/* Reads the output of --json, and ends the process if it is not that. It may be called again. */
void baseline_read(const char *path);

/* Each earlier finding excuses one of the same check and the same file that is no more severe. */
void baseline_apply(struct package_set *set);
