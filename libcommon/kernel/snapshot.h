/* Saves what /proc and /sys say of a kernel, under the same names, for use as a root later. */
#pragma once

#include "base/error.h"

/*
 * `directory` must be new or empty. What is saved is for this user alone, since it gives KASLR
 * away. `is_complete` is false when addresses were hidden or withheld; `error` then says so.
 */
bool snapshot_save(const char *root, const char *directory, bool *is_complete, struct error *error);
