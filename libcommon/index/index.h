/*
 * An index: the symbols, lines and inline frames of one binary, as one image that never changes.
 * Lookups in it are those of reader.h, and are safe on any thread. To have more of it, or a sound
 * one, is to have another index: see module/module.h. It holds no descriptor.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/mapped_file.h"
#include "elf/layout.h"
#include "index/image.h"

struct index {
    struct image image;
    struct elf_layout layout; /* with only the allocated sections */
    const char *build_id;     /* these three may be NULL */
    const char *path;         /* of the file that it was made from */
    const char *damage;       /* why some debug information is left out */

    /* The image lies in one of these two. */
    struct mapped_file entry;
    struct buffer built;
    struct arena strings;
};

/* Takes over an image that a writer has just made. */
struct index *index_adopt(struct buffer *image);

/*
 * Maps an entry of the cache. NULL when it is not there, or is found to be damaged. Without a key
 * it takes any, as for a listing, and that does not count as a use of the entry.
 */
struct index *index_map(const char *path, const struct hash128 *key, bool check_all);

/* NULL is allowed. */
void index_close(struct index *index);

static inline bool index_has(const struct index *index, enum index_flags flag)
{
    return index->image.header.flags & flag;
}

/* "lines", "partial" or "symbols". */
const char *content_name(bool has_lines, bool is_complete);

/* False once a read has met a part of the entry that was cut off. Ask after each lookup. */
static inline bool index_is_intact(const struct index *index)
{
    return !mapped_file_torn(&index->entry);
}
