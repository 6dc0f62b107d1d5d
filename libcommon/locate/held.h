/*
 * ELF files that have no path, such as those taken out of packages. While a context points to them
 * they are the first place that its searches look. They own their strings, and borrow their bytes.
 * All zero is none.
 */
#pragma once

#include "base/map.h"
#include "locate/debug_places.h"

struct held_file {
    const char *name;     /* for messages; it ends in the file's own name */
    const char *build_id; /* or NULL */
    struct span bytes;
    size_t same_id, same_name; /* the one before that has it: a position plus one, or 0 */
};

struct held_files {
    struct held_file *items;
    size_t count, capacity;
    struct text_map last_by_id, last_by_name;
    struct arena strings;
};

void held_files_add(struct held_files *files, struct held_file file);
void held_files_deinit(struct held_files *files);

/* Their source of candidates. */
void from_held_files(const struct gathering *gathering);
