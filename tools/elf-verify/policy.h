/* What a finding means for this run: --ignore and --strict. */
#pragma once

#include "cli/options.h"
#include "package/set.h"

enum outcome { OUTCOME_IGNORED, OUTCOME_WARNS, OUTCOME_FAILS };

extern const struct option_spec policy_options[];

enum outcome outcome_of(const struct member *member, const struct finding *finding);
