/*
 * The two ways to a key that need no hashing of the files.
 *
 * A file's shortcut holds each path that the search for its debug files tried, with what was there.
 * While all of those are as they were, the search would end the same way. So a debug file that is
 * installed, replaced or removed later is noticed.
 */
#pragma once

#include "base/hash.h"
#include "debuginfo/search.h"
#include "index/format.h"

/* All that the search depends on, besides the paths that it tries. */
struct shortcut_subject {
    const struct search_settings *settings;
    const char *object_root, *location;
    struct file_identity identity;
    uint64_t part_offset, part_size;
    bool symbols_only;
};

struct hash128 shortcut_name(const struct shortcut_subject *subject);

enum shortcut_state {
    SHORTCUT_NONE,
    SHORTCUT_SEEN, /* the file has been here before, but there is no key that still holds */
    SHORTCUT_VALID,
};

/* A valid one also gives the warnings of its search, for the caller to repeat. */
enum shortcut_state shortcut_read(struct hash128 name, const struct search_settings *settings,
                                  struct hash128 *key, struct string_list *warnings);

/* `started_ns` is the time of day before any of the files was opened. */
void shortcut_write(struct hash128 name, struct hash128 key, const struct finder *finder,
                    const struct file_identity *identity, uint64_t started_ns);
void shortcut_write_seen(struct hash128 name);

/* One entry of a build ID may have the best names, and another the run-time file's offsets. */
enum id_purpose { ID_FOR_NAMES, ID_FOR_OFFSETS };

bool shortcut_read_build_id(const char *build_id, enum id_purpose purpose, struct hash128 *key);

/* Leads the ID to this entry, unless it already leads to a richer one. */
void shortcut_offer_build_id(const char *build_id, const struct index_header *header);
