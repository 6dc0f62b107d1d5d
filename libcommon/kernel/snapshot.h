/* Saves what /proc and /sys say of a kernel, under the same names, for use as a root later. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/*
 * `directory` must be new or empty. What is saved is for this user alone, since it gives KASLR
 * away. `is_complete` is false when addresses were hidden or withheld; `error` then says so.
 */
bool snapshot_save(const char *root, const char *directory, bool *is_complete, struct error *error);

/* For a source that makes the files itself. */
struct snapshot {
    const char *root, *directory;
    struct error failure; /* of the first write that failed */
    struct error refusal; /* of the first read that was not permitted */
};

/* Claims the folder, and calls `fill` to write the files. After a failure none are left. */
bool snapshot_make(struct snapshot *snapshot,
                   void (*fill)(struct snapshot *snapshot, void *argument), void *argument,
                   struct error *error);
void snapshot_write(struct snapshot *snapshot, const char *path, struct span contents);