/* What an index is made of. For the files of this folder alone. */
#pragma once

#include "index/builder.h"
#include "index/image.h"
#include "index/index.h"

struct index {
    const struct index_options *options;
    struct index_origin origin; /* its strings and bytes are in `storage` */
    struct arena storage;

    struct elf_layout layout;
    const char *build_id;

    /* The image lies in one of these three. */
    struct image image;
    struct mapped_file entry;
    struct buffer built;
    struct builder *builder; /* only while units are built on demand */

    /* Another entry of the same build ID, from a run-time file that is gone: it has the PLT. */
    struct index *companion;

    bool uses_cache, has_shortcut, damage_reported;
    struct hash128 shortcut;
    uint64_t started_ns;
    struct error not_stored; /* its message is empty when the cache holds it */

    uint64_t round; /* set by index_prepare, and never the same twice in a process */
    size_t lookups;
    unsigned waits_seen;
    struct error broken; /* once its message is set, every lookup fails with it */
};

/* An index with an origin and no image yet. */
struct index *index_create(const struct index_origin *origin, const struct index_options *options);

/* Makes this entry the image. False when it is not there, or is damaged. */
bool index_map_entry(struct index *index, struct hash128 key);

/* Builds the units that are still missing, and stores the whole. */
bool index_complete(struct index *index, struct error *error);

/* Shows the builder's newest units, and any fault that it met. */
void index_follow_builder(struct index *index);

/* Builds it anew from its origin, after a lookup has met damage. */
bool index_repair(struct index *index, struct error *error);
