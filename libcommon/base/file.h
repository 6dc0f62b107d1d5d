/* Opening, reading and replacing files whose names may come from anywhere. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* What changes whenever a file's contents do. All zero stands for a file that is not there. */
struct file_identity {
    uint64_t device, inode, size;
    uint64_t modified_ns, changed_ns;
};

struct file_identity file_identity_of(const struct stat *status);
struct file_identity file_identity_at(const char *path);
bool file_identity_equal(const struct file_identity *a, const struct file_identity *b);

/*
 * Opens a regular file for reading. A directory, FIFO or device is refused without being opened.
 * Returns a descriptor that the caller closes, or -1.
 */
int file_open_regular(const char *path, struct stat *status, struct error *error);

/* Appends a regular file of at most `limit` bytes. Serves /proc and /sys, whose sizes are false. */
bool file_read(const char *path, size_t limit, struct buffer *contents, struct error *error);

/* As read(2), but a signal does not end it. */
ssize_t file_read_some(int descriptor, void *out, size_t size);

/* Writes all the bytes, or sets errno. */
bool file_write_all(int descriptor, const void *bytes, size_t size);

/* $TMPDIR, or /var/tmp, since /tmp is often kept in memory. Borrowed. */
const char *file_scratch_directory(void);

/* It goes away however the process ends. Returns a descriptor to close, or -1 and errno. */
int file_open_nameless(const char *directory);

/* The names of file_replace's temporary files start so. One that nobody has locked is stale. */
#define FILE_TEMPORARY_PREFIX ".elfbox-tmp-"

/* Writes a temporary file beside `path` and renames it: a reader sees all of it or none. */
bool file_replace(const char *path, struct span contents, mode_t mode, struct error *error);

/* The same. `finish` gets the written file, which only we may read, before the rename; it sets
 * errno. */
bool file_replace_with(const char *path, struct span contents,
                       bool (*finish)(int descriptor, void *argument), void *argument,
                       struct error *error);
