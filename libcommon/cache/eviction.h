/*
 * Keeps the cache within its bound, and free of leftovers. Only files that are named as ours are
 * ever removed: the folder may be one that holds other things.
 */
#pragma once

#include <time.h>

#include "cache/cache.h"

enum cache_file_kind { CACHE_ENTRY, CACHE_RECORD, CACHE_LEFTOVER };

struct cache_file {
    uint64_t used_ns; /* since 1970 */
    uint64_t size;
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

/* $ELFBOX_CACHE_SIZE, or 2 GiB. */
uint64_t cache_bound(void);

/* Called before each write. Fails when so many bytes would not fit even an empty cache. */
bool eviction_make_room(struct cache *cache, uint64_t size, struct error *error);

struct eviction_totals {
    size_t entries;
    uint64_t bytes;
};

/* Removes leftovers, what is of another version, and the least recently used down to `bound`. */
bool cache_prune(struct cache *cache, uint64_t bound, struct eviction_totals *removed,
                 struct error *error);
