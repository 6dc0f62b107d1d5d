/* What a finding means for this run: --ignore, --overrides and --strict. */
#pragma once

#include "cli/options.h"
#include "package/set.h"

enum outcome { OUTCOME_IGNORED, OUTCOME_WARNS, OUTCOME_FAILS };

extern const struct option_spec policy_options[];

/* Adds a finding for each line of an overrides file that covers none of the set's. */
void add_unused_overrides(struct package_set *set);

enum outcome outcome_of(const struct member *member, const struct finding *finding);
