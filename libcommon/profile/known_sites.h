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

/* Mappings that differ only in their addresses have one shape, which has a table of its sites. */
struct known_sites {
    struct mapping_shape *shapes[SHAPE_PAGES]; /* in pages, which never move */
    size_t shape_count;
    struct number_map tag_by_hash; /* a tag is a position plus one */
};

void known_sites_deinit(struct known_sites *known);

/* The tag to give a mapping, so that its sites are remembered. */
uint32_t known_sites_tag(struct known_sites *known, const struct mapping *mapping);

/* After something has changed which file a mapping is of. No other thread may be looking. */
void known_sites_forget(struct known_sites *known);

/* For a site that was not found, and now has its tag. One that is in no module is left out. */
void known_sites_add(struct known_sites *known, const struct mapping *mapping,
                     const struct site *site);

/* Looking up, by any thread */

struct known_site {
    _Atomic uint32_t key; /* it is written last, and is 0 in an empty slot */
    uint32_t tag;
    struct short_rule rule;
};

/* A mapping with its shape's table, which it borrows. */
struct known_mapping {
    uint64_t start, size;
    uint64_t origin; /* the address that the keys count from */
    struct known_site *slots;
    size_t last_slot;
    const struct mapping *mapping;
    const struct mapping_shape *shape;
};

/* False when no site of it is known for this architecture. `mapping` may be NULL. */
bool known_mapping_init(struct known_mapping *view, const struct known_sites *known,
                        const struct mapping *mapping, const struct arch *arch);

/* It is never 0, since the byte before a return address is in the mapping too. */
static inline uint32_t known_site_key(uint64_t distance, bool is_exact)
{
    return (uint32_t)(distance << 1 | is_exact);
}

static inline size_t known_site_hash(uint32_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* NULL when it is new. */
static inline const struct known_site *known_mapping_find(const struct known_mapping *view,
                                                          uint64_t address, bool is_exact)
{
    uint32_t key = known_site_key(address - view->origin, is_exact);

    for (size_t at = known_site_hash(key);; at++) {
        const struct known_site *slot = &view->slots[at & view->last_slot];
        uint32_t found = atomic_load_explicit(&slot->key, memory_order_acquire);

        if (found == key)
            return slot;
        if (!found)
            return NULL;
    }
}

/* The site at an address of it, with neither rule nor tag. */
struct site known_mapping_site(const struct known_mapping *view, uint64_t address, bool is_exact);
