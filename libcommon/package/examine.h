/* From one file's bytes to its member's facts. Threads may examine different members at once. */
#pragma once

#include "package/set.h"

/* Tells by a file's name and first FORMAT_START_SIZE bytes whether to read the rest of it. */
bool is_worth_examining(const struct member *member, struct span start);

/* Notes why it is not examined. */
void member_pass_over(struct member *member, struct span start);

/* These are false, and pass it over, for what is no ELF file, static library or kernel image. */
bool examine_bytes(struct member *member, struct span bytes,
                   const struct verify_settings *settings);
bool examine_descriptor(struct member *member, int descriptor, const char *path,
                        const struct verify_settings *settings);

/* Reads no more than the start of a file that is not worth examining. */
void examine_path(struct member *member, const char *path, const struct verify_settings *settings);

/* Adds the finding for a member that could not be read. */
void member_unreadable(struct member *member, const char *cause);

/* Opens a regular file for the caller to close, or adds that finding and returns -1. */
int member_open(struct member *member, const char *path);
