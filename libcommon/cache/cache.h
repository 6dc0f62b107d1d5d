/*
 * The cache: one flat folder of disposable files, each named by a hash and a suffix.
 *
 * They appear whole, by rename. Beside them lies the usage file: see eviction.h. Nothing here
 * fails a lookup: what cannot be read is a miss. The context owns the cache.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "context/context.h"

enum cache_file_kind {
    /* Entries, which are evicted when they are the least recently used. */
    CACHE_INDEX,  /* a whole index */
    CACHE_RULES,  /* the unwind rules of a build ID */
    CACHE_SITES,  /* the places of functions and lines */
    CACHE_NAMES,  /* the demangled names of one build of an index */
    CACHE_KERNEL, /* the functions of a kernel, for profiles */

    /* Records, which go with the entry that they lead to. */
    CACHE_FILE_RECORD, /* see module/shortcut.h and locate/listing.h */
    CACHE_ID_RECORD,   /* leads to a key from a build ID */

    /* Leftovers, once no process holds them. */
    CACHE_LOCK,      /* held while its key is being built */
    CACHE_TEMPORARY, /* named by file_replace(), with no suffix */
};

extern const char *const cache_suffixes[CACHE_TEMPORARY];

#define CACHE_USAGE_NAME ".elfbox-usage"

/* The usual one, for what cannot be measured yet. */
#define CACHE_BLOCK_SIZE 4096

/* Changes with every source file that shapes what is cached: the Makefile works it out. */
extern const uint32_t cache_version;

struct cache_usage {
    uint64_t bytes;  /* on disk; never less than the truth */
    uint64_t listed; /* when the folder was last listed, in seconds since 1970 */
    uint64_t sum;    /* of the two above */
};

struct cache {
    char *directory;      /* it may not exist yet */
    struct error refusal; /* why there is none */
    bool refusal_reported;

    uint64_t bound;
    bool knows_bound;
    struct cache_usage usage; /* as last seen; it stands in for a usage file that cannot be had */
    bool is_quiet;            /* a wait shows no progress */
};

/* NULL under --no-cache, when there is no home, and when the folder is someone else's. */
struct cache *cache_open(struct context *context, struct error *error);

/* The same, for work that can do without: a folder that is refused gets one warning. */
struct cache *cache_if_usable(struct context *context);

/* The most bytes on disk: $ELFBOX_CACHE_SIZE, or 2 GiB. */
uint64_t cache_bound(struct cache *cache);

/* A copy for one other thread to use. It borrows from the original. */
struct cache cache_for_background(struct cache *cache);

/* The caller frees it. */
char *cache_path(const struct cache *cache, struct hash128 name, enum cache_file_kind kind);

/* Opens a regular file that we or root wrote, or returns -1. */
int cache_open_trusted(const char *path, int flags, struct stat *status);

/* Maps a file that we or root wrote. With `mark_used`, it becomes the last to be evicted. */
bool cache_map(const char *path, bool mark_used, struct mapped_file *file);

bool cache_store(struct cache *cache, const char *path, struct span contents, struct error *error);

/* A record is a key and a payload, with a sum. Reading fills the empty `payload`. */
bool cache_read_record(const char *path, struct hash128 *key, struct buffer *payload);
void cache_write_record(struct cache *cache, const char *path, struct hash128 key,
                        struct span payload);

/* Waits, but not for ever, until no other process is building this key. -1 means "not locked". */
int cache_lock(const struct cache *cache, struct hash128 key);
void cache_unlock(const struct cache *cache, struct hash128 key, int lock);
