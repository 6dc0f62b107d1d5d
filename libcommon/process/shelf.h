/*
 * The ELF files below one folder, by build ID. What was found is remembered in the cache, so that
 * the next run opens only the files that have changed. It is a hint: check the ID on opening.
 */
#pragma once

#include "base/file.h"
#include "base/map.h"

/* From the least useful to the most. */
enum shelved_kind {
    SHELVED_OTHER,
    SHELVED_DEBUG_FILE,
    SHELVED_STRIPPED,
    SHELVED_SYMBOLS,
    SHELVED_DWARF
};

struct shelved_file {
    const char *path, *build_id; /* the ID is empty for SHELVED_OTHER */
    struct file_identity identity;
    uint64_t offset, size; /* of a member of a zip; otherwise 0 */
    enum shelved_kind kind;
    size_t same_id; /* the position, plus one, of an earlier file with this ID */
};

struct shelf_contents {
    struct shelved_file *items;
    size_t count, capacity;
    struct text_map last_by_id; /* positions plus one */
    struct arena strings;
};

/* Set the first three, and zero the rest. It owns `folder`, which may also be a single file. */
struct shelf {
    char *folder;
    bool is_system; /* only programs and libraries are opened, and links are not followed */
    bool uses_cache;

    struct shelf_contents contents;
    bool recalled;
    double fresh_until; /* 0 until the folder has been read */
    unsigned waits_seen;
};

void shelf_deinit(struct shelf *shelf);

/* Takes in what an earlier run found, if nothing has been read yet. */
void shelf_recall(struct shelf *shelf);

/* Reads the folder. False when it was read so lately that nothing was done. */
bool shelf_refresh(struct shelf *shelf);

/* The first file with this ID, or with `previous`, the next; then NULL. */
const struct shelved_file *shelf_find(const struct shelf *shelf, const char *build_id,
                                      const struct shelved_file *previous);
