/* What elf-prof says of a profile, beside the formats that libcommon writes. */
#pragma once

#include "profile/call_tree.h"

/* --json: call the first once, and then the second for each sample. */
void start_json(void);
void print_sample(struct profile *profile, const struct sample *sample);

/* For a person at a terminal. `path` is the recording's, as it was given, or NULL. */
void print_hottest(const struct profile *profile, const struct call_tree *tree, const char *path);

/* To standard error. It sets the exit status. `periods` says whether those were added up. */
void print_summary(const struct profile *profile, bool periods);
