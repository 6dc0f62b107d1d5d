/*
 * The cache: one flat folder of disposable files, each named by a hash and a suffix.
 *
 *   KEY.index   an entry: a whole index
 *   HASH.file   a record of what was found at a path: see module/shortcut.h and locate/listing.h
 *   HASH.id     a record that leads from a build ID to a key
 *   KEY.lock    held while that key is being built
 *
 * Files appear whole, by rename. Nothing here fails a lookup: what cannot be read is a miss. The
 * context owns the cache.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "context/context.h"

#define CACHE_ENTRY_SUFFIX ".index"
#define CACHE_FILE_SUFFIX ".file"
#define CACHE_ID_SUFFIX ".id"
#define CACHE_LOCK_SUFFIX ".lock"

/* Changes with every source file that shapes what is cached: the Makefile works it out. */
extern const uint32_t cache_version;

struct cache {
    char *directory;      /* it may not exist yet */
    struct error refusal; /* why there is none */
    bool refusal_reported;
};

/* NULL under --no-cache, when there is no home, and when the folder is someone else's. */
struct cache *cache_open(struct context *context, struct error *error);

/* The same, for work that can do without: a folder that is refused gets one warning. */
struct cache *cache_if_usable(struct context *context);

/* The caller frees it. */
char *cache_path(const struct cache *cache, struct hash128 name, const char *suffix);

/* Maps a file that we or root wrote. With `mark_used`, it becomes the last to be evicted. */
bool cache_map(const char *path, bool mark_used, struct mapped_file *file);

bool cache_store(struct cache *cache, const char *path, struct span contents, struct error *error);

/* A record is a key and a payload, with a version and a sum. The payload is appended. */
bool cache_read_record(const char *path, struct hash128 *key, struct buffer *payload);
void cache_write_record(struct cache *cache, const char *path, struct hash128 key,
                        struct span payload);

/* Waits, but not for ever, until no other process is building this key. -1 means "not locked". */
int cache_lock(const struct cache *cache, struct hash128 key);
void cache_unlock(const struct cache *cache, struct hash128 key, int lock);
