/* What elf-prof says of a profile, beside the formats that libcommon writes. */
#pragma once

#include "profile/profile_set.h"

/* --json: call the first once, and then the second for each sample. */
void start_json(void);
void print_sample(struct profile *profile, const struct sample *sample);

/* Adds the lines that say what was counted, what was not, and what would mend that. */
void summarize(const struct profile_set *set, struct string_list *lines);

/* Those lines go to standard error. It sets the exit status. */
void print_summary(const struct profile_set *set);
