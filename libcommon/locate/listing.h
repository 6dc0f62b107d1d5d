/*
 * The files below one folder, by build ID and by name. What was found is remembered in the cache,
 * so that the next run opens only the files that have changed. It is a hint: check the ID on
 * opening.
 */
#pragma once

#include "base/file.h"
#include "base/map.h"
#include "context/context.h"

/* From the least useful to the most. */
enum listed_kind { LISTED_OTHER, LISTED_DEBUG_FILE, LISTED_STRIPPED, LISTED_SYMBOLS, LISTED_DWARF };

struct listed_file {
    struct file_identity identity;
    uint64_t offset, size; /* of a member of a zip; otherwise 0 */
    uint64_t code_shift;   /* vaddr less offset, of its first segment of code */
    enum listed_kind kind;

    /* What comes before this is saved in the cache as it is. */
    const char *path, *build_id; /* the ID is empty when it has none */
    size_t same_id, same_name;   /* the position, plus one, of the next such file */
};

struct listing_contents {
    struct listed_file *items;
    size_t count, capacity;
    struct text_map last_by_id, first_by_name; /* positions plus one */
    struct arena strings;
};

/* Set the first three, and zero the rest. It owns `folder`, which may also be a single file. */
struct listing {
    struct context *context;
    char *folder;
    bool is_system; /* only programs and libraries are opened, and links are not followed */

    struct listing_contents contents;
    bool recalled;
    double fresh_until; /* 0 until the folder has been read */
    unsigned epoch;
};

void listing_deinit(struct listing *listing);

/* Takes in what an earlier run found, if nothing has been read yet. */
void listing_recall(struct listing *listing);

/* Reads the folder, unless that was done since the last refresh, or only a moment before it. */
void listing_refresh(struct listing *listing);

/* The files are borrowed until their listing is next refreshed. All zero is an empty list. */
struct listing_matches {
    const struct listed_file **items;
    size_t count, capacity;
};

void listing_matches_deinit(struct listing_matches *files);

/* Adds the files with this ID, and those with this name that have no other. Either may be NULL. */
void listing_find(const struct listing *listing, const char *build_id, const char *name,
                  struct listing_matches *files);
