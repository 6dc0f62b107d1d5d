/*
 * What the cache remembers of binaries that were added from packages. Any entry is found by its
 * build ID. These serve two more cases, since their files were never on the disk: a stripped copy
 * that is installed, and a log that gives only a file's name.
 */
#pragma once

#include "module/module.h"

/* For a module that is stored and has a build ID. `path` is where it installs, or NULL. */
void module_remember_packaged(const struct module *module, const char *path, const char *soname);

/* The file in the cache that holds a stored module's index. The caller frees it. */
char *module_entry_path(const struct module *module);

/* Takes over the caller's hold, which may be NULL, and gives one with a package's lines if need be.
 */
struct module *module_with_packaged_lines(struct module *module);

/* The only binary of this path's name. The error is left alone unless there is some. */
struct module *module_open_packaged(struct context *context, const char *path, bool needs_offsets,
                                    struct error *error);
