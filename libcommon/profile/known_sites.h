/*
 * What has been learnt of each place in a mapped file: its unwind rule and its location. It is kept
 * by file and offset, so a process need not learn again what another did, wherever each has the
 * file. One thread adds, and any may look up meanwhile. All zero is empty.
 */
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "unwind/site.h"

#define SHAPE_PAGES 256

struct known_sites {
    _Atomic(struct site_table *) table;

    /* Mappings that differ only in their addresses have one shape. A tag is a position plus one. */
    struct mapping_shape *shapes[SHAPE_PAGES]; /* in pages, which never move */
    size_t shape_count;
    struct number_map tag_by_hash;

    size_t count; /* of sites */
};

void known_sites_deinit(struct known_sites *known);

/* The tag to give a mapping, so that its sites are remembered. */
uint32_t known_sites_tag(struct known_sites *known, const struct mapping *mapping);

/* After something has changed which file a mapping is of. No other thread may be looking. */
void known_sites_forget(struct known_sites *known);

/*
 * For any thread, and a site that has its address. Fills in the rest from what is known, or else
 * from its file's rules where that is quick. In that case it has no tag yet.
 */
bool known_sites_fill(const struct known_sites *known, const struct mapping *mapping,
                      struct site *site, const struct frame_target *target, bool is_exact);

/* For any thread, and a site that had no tag: true when it has been given one since. */
bool known_sites_update(const struct known_sites *known, const struct mapping *mapping,
                        struct site *site);

/* For a site that was not found, and now has its tag. One that is in no module is left out. */
void known_sites_add(struct known_sites *known, const struct mapping *mapping,
                     const struct site *site);
