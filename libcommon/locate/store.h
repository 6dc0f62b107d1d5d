/*
 * The store keeps the files of the packages that the user added, and is one more place to search.
 * elfbox-store(5) gives its format. This side only reads: package/store_edit.h writes.
 */
#pragma once

#include "locate/candidates.h"

#define STORE_FORMAT "elfbox store 1\n"

/* $ELFBOX_STORE, else elfbox in the XDG data folder. NULL without a home. The caller frees it. */
char *store_directory(void);

/* Fails for another user's store, or another format. The code is ENOENT when there is none yet. */
bool store_check(const char *directory, struct error *error);

/* How the names of a key's links start, as "index/3f/HASH.". The caller frees it. */
char *store_link_prefix(const char *key);

/* Keys. The caller frees them. */
char *store_id_key(const char *kind, const char *build_id);
char *store_unit_key(const char *kind, uint64_t unit_id);
char *store_name_key(const char *kind, const char *path);
char *store_path_key(const char *path);

/* Sources of candidates: what an ID proves, and the binaries of a path or its name. */
void from_store(struct candidates *candidates);
void from_store_by_name(struct candidates *candidates);
