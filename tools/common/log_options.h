/* What the commands that copy a log through share. */
#pragma once

#include "cli/options.h"
#include "logs/filter.h"

/* --any-release. */
extern const struct option_spec log_options[];

/* Gives a filter the command's context, its settings for names, its messages and its output. */
void set_up_log_filter(struct log_filter *filter);

bool any_release_is_given(void);
