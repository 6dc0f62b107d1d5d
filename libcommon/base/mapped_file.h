/*
 * A file mapped for reading, which holds no descriptor.
 *
 * Reading a mapped file that has shrunk raises SIGBUS. After mapped_files_guard(), the missing part
 * reads as zeros instead and the mapping is marked torn, so whoever draws an answer from it asks
 * mapped_file_changed() before giving that answer.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/file.h"

struct mapped_file {
    struct span bytes;
    struct file_identity identity; /* when it was mapped */
    struct mapping_guard *guard;
};

/* Installs the handler, once for the process. It covers the files that are mapped from then on. */
void mapped_files_guard(void);

/* Maps all of an open file. `name` is for messages. An empty file gives no bytes. */
bool mapped_file_init(struct mapped_file *file, int descriptor, const char *name,
                      struct error *error);
bool mapped_file_open(struct mapped_file *file, const char *path, struct error *error);
void mapped_file_deinit(struct mapped_file *file);

/* True when some read gave zeros in place of the file's bytes. It costs no system call. */
bool mapped_file_torn(const struct mapped_file *file);

/* True when it is torn, or the same file at `path` was written to. Replacing it does no harm. */
bool mapped_file_changed(const struct mapped_file *file, const char *path);

/* Takes a part's pages out of our resident set. It does nothing for a part outside the file. */
void mapped_file_drop_pages(const struct mapped_file *file, struct span part);
