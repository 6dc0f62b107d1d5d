/*
 * The cache: one flat folder of disposable files, each named by a hash and a suffix.
 *
 *   KEY.index   an entry: a whole index
 *   HASH.file   a record that leads from a file's identity to a key: see shortcut.h
 *   HASH.id     a record that leads from a build ID to a key
 *   KEY.lock    held while that key is being built
 *
 * Files appear whole, by rename. Nothing here fails a lookup: what cannot be read is a miss. All of
 * it is for the main thread.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "base/mapped_file.h"

#define CACHE_ENTRY_SUFFIX ".index"
#define CACHE_FILE_SUFFIX ".file"
#define CACHE_ID_SUFFIX ".id"
#define CACHE_LOCK_SUFFIX ".lock"

/* The folder, which may not exist yet. NULL when there is no home, or it is someone else's. */
const char *cache_directory(struct error *error);

/* The caller frees it. Only for a cache that has a folder. */
char *cache_path(struct hash128 name, const char *suffix);

/* Maps a file that we or root wrote. With `mark_used`, it becomes the last to be evicted. */
bool cache_map(const char *path, bool mark_used, struct mapped_file *file);

bool cache_store_entry(struct hash128 key, struct span contents, struct error *error);

/* A record is a key and a payload, with a version and a sum. The payload is appended. */
bool cache_read_record(const char *path, struct hash128 *key, struct buffer *payload);
void cache_write_record(const char *path, struct hash128 key, struct span payload);

/* Waits, but not for ever, until no other process is building this key. -1 means "not locked". */
int cache_lock(struct hash128 key);
void cache_unlock(struct hash128 key, int lock);
