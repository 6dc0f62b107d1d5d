/* What a finding means for this run: --ignore, --warn, --error, --overrides, --baseline, --strict.
 */
#pragma once

#include "cli/options.h"
#include "package/set.h"

extern const struct option_spec policy_options[];

/* For a check that is off by default: true when an override names it. */
bool policy_turns_on(enum check check);

/*
 * Leaves each finding a warning or an error, and says which are excused. It drops those that are
 * off, and adds one for each line of an overrides file that ignores nothing.
 */
void policy_apply(struct package_set *set);

bool policy_fails(const struct finding *finding);
