/* The options that say which samples are read, and the reading itself. */
#pragma once

#include "cli/options.h"
#include "profile/profile.h"

/* --event, the filters, and the kernel's files. */
extern const struct option_spec reading_options[];

/* What those options ask for. The caller sets `keeps` and `visit`. */
extern struct profile_request reading_request;

/* Call it before any output file is prepared, so that none replaces what is to be read. */
void name_reading_inputs(const char *const *paths, size_t count);

/* True once a recording has come through a pipe. */
extern bool has_read_pipe;

/* Reads these recordings into the profile. Failure is fatal. */
void read_recordings(struct profile *profile, const char *const *paths, size_t count);
