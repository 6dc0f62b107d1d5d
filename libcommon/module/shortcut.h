/*
 * The two ways to a key that need no hashing of the files.
 *
 * A file's shortcut holds the log of the search for its debug files, and leads to the key only
 * while that log holds. So a debug file that is installed, replaced or removed later is noticed.
 */
#pragma once

#include "cache/cache.h"
#include "index/format.h"
#include "module/module.h"

/* Names it by a hash of all that the search depends on, besides what it logs. */
void shortcut_name(struct module *module, struct file_identity identity);

enum shortcut_state {
    SHORTCUT_NONE,
    SHORTCUT_SEEN, /* the file has been here before, but there is no key that still holds */
    SHORTCUT_VALID,
};

/* A valid one gives the module its index, and repeats the warnings of its search. */
enum shortcut_state shortcut_follow(struct module *module);

/* With a NULL key, or a builder's log that proves nothing, it says only that the file was seen. */
void shortcut_write(const struct module *module, struct cache *cache, const struct hash128 *key);

/* One entry of a build ID may have the best names, and another the run-time file's offsets. */
enum id_purpose { ID_FOR_NAMES, ID_FOR_OFFSETS };

bool shortcut_read_build_id(const struct cache *cache, const char *build_id, uint64_t variant,
                            enum id_purpose purpose, struct hash128 *key);

/* Leads the ID to this entry, unless it already leads to a richer one. */
void shortcut_offer_build_id(struct cache *cache, const char *build_id,
                             const struct index_header *header);

/* Removes the entries that the ID leads to. */
void shortcut_forget_build_id(const struct cache *cache, const char *build_id);
