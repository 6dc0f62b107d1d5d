/*
 * Adding packages to the store (locate/store.h), listing them and taking them out. A package comes
 * and goes by one rename, so readers need no lock, and an interrupted change leaves the store
 * whole.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

/* The folder in the store where packages lie while they come or go. */
#define STORE_TRANSIT ".elfbox-transit"

struct stored_file {
    char *path;     /* in the store */
    char *location; /* where it installs */
    char *build_id; /* empty when it has none */
    char *role;     /* "binary", "debug", "dwz", "dwo" or "dwp" */
};

/* It owns its strings. All zero is an empty one. */
struct stored_package {
    char key[17]; /* a hash of its contents, in hex */
    char *name;   /* the path that it was added from */
    struct stored_file *items;
    size_t count, capacity;
};

struct stored_packages {
    struct stored_package *items;
    size_t count, capacity;
};

void stored_packages_deinit(struct stored_packages *packages);

struct store {
    char *directory;
    int lock; /* or -1 */
    bool has_leftovers;
};

/* With `to_change`, it makes the store if need be, and waits for other writers. Close it in any
 * case. */
bool store_open(struct store *store, bool to_change, struct error *error);
void store_close(struct store *store);

/*
 * Appends the package to `added`, or keeps nothing of it. One with no file worth keeping is not
 * stored. The error's code is ENOEXEC when the file is no package.
 */
bool store_add(struct store *store, const char *path, uint64_t max_unpacked,
               struct stored_packages *added, struct error *error);

/* In the order of their keys. A package whose manifest is damaged gets a warning, and has no files.
 */
void store_list(const struct store *store, struct stored_packages *packages);

/* The key that the package at `path` has, or would have. */
bool store_key_of(const char *path, char key[17], struct error *error);

bool store_remove_package(struct store *store, const struct stored_package *package,
                          struct error *error);

/* The package goes too, once it has no binary or debug file left. */
bool store_remove_file(struct store *store, const struct stored_package *package,
                       const struct stored_file *file, struct error *error);

/* Fills in the package even when it fails, with the files that are there. */
bool store_read_manifest(const struct store *store, const char *key, struct stored_package *package,
                         struct error *error);
