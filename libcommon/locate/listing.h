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
    const char *path, *build_id; /* the ID is empty when it has none */
    struct file_identity identity;
    uint64_t offset, size; /* of a member of a zip; otherwise 0 */
    enum listed_kind kind;
    uint64_t code_shift;       /* vaddr less offset, of its first segment of code */
    size_t same_id, same_name; /* the position, plus one, of the next such file */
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

/* The first file with this ID or name, or with `previous`, the next; then NULL. */
const struct listed_file *listing_find_id(const struct listing *listing, const char *build_id,
                                          const struct listed_file *previous);
const struct listed_file *listing_find_name(const struct listing *listing, const char *name,
                                            const struct listed_file *previous);
