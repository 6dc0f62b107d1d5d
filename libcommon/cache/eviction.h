/*
 * Keeps the cache within its bound, and free of leftovers. Only files that are named as ours are
 * ever removed: the folder may be one that holds other things.
 *
 * Writers keep a running total in the usage file, so the folder is listed only when that total
 * passes the bound, is lost, or is a day old. Eviction then goes a tenth below the bound, which
 * puts the next listing many writes away.
 */
#pragma once

#include <time.h>

#include "cache/cache.h"

struct cache_file {
    uint64_t used_ns; /* since 1970 */
    uint64_t size, size_on_disk;
    enum cache_file_kind kind;
    struct hash128 name;
    char *path;
};

struct cache_listing {
    struct cache_file *items; /* the least recently used first */
    size_t count, capacity;
};

/* A cache that does not exist yet is empty. */
bool cache_list(const struct cache *cache, struct cache_listing *listing, struct error *error);
void cache_listing_deinit(struct cache_listing *listing);

/* Called after each write. It evicts if the cache has outgrown its bound. */
void eviction_count_file(struct cache *cache, const char *path);

/* Makes the next write list the folder, for there may be leftovers in it. */
void eviction_forget_usage(const struct cache *cache);

struct eviction_totals {
    size_t entries;
    uint64_t bytes; /* on disk */
};

/* Says whether an entry is whole, and of this version. */
typedef bool cache_entry_test(enum cache_file_kind kind, struct span contents);

/* Removes leftovers, what is not usable, and the least recently used down to `bound`. */
bool cache_prune(struct cache *cache, uint64_t bound, cache_entry_test *is_usable,
                 struct eviction_totals *removed, struct error *error);
