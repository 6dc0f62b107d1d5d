#include "profile/known_sites.h"

#include <stdlib.h>

#include "base/hash.h"

/* A key has a mapping's tag, an offset in the file, and whether the address is exact. */
#define OFFSET_BITS 39
#define MOST_SHAPES ((size_t)1 << 24)

#define FIRST_CAPACITY 4096

struct mapping_shape {
    struct mapped_object *object; /* NULL until a site is known */
    uint64_t vaddr_less_offset;
};

struct known_site {
    _Atomic uint64_t key; /* it is written last, and is 0 in an empty slot */
    struct short_rule rule;
    uint32_t tag;
};

struct site_table {
    struct site_table *smaller; /* another thread may still be reading it */
    size_t capacity;
    struct known_site slots[];
};

void known_sites_forget(struct known_sites *known)
{
    for (struct site_table *table = known->table, *next; table; table = next) {
        next = table->smaller;
        free(table);
    }

    known->table = NULL;
    known->count = 0;
}

void known_sites_deinit(struct known_sites *known)
{
    known_sites_forget(known);
    free(known->shapes.items);
    number_map_deinit(&known->tag_by_hash);
}

uint32_t known_sites_tag(struct known_sites *known, const struct mapping *mapping)
{
    uint64_t numbers[] = {
        mapping->limit - mapping->start,
        mapping->offset,
        mapping->device,
        mapping->inode,
        (uint64_t)mapping->generation << 32 | mapping->flags,
        mapping->build_id ? hash64(mapping->build_id, strlen(mapping->build_id), 0) : 0};
    uint64_t hash =
        hash64(mapping->name.data, mapping->name.size, hash64(numbers, sizeof numbers, 0));
    uint64_t tag = number_map_get(&known->tag_by_hash, hash);

    if (!tag && known->shapes.count + 1 < MOST_SHAPES &&
        (mapping_has_file(mapping) || mapping_is_vdso(mapping))) {
        *ARRAY_PUSH(&known->shapes) = (struct mapping_shape){0};
        tag = known->shapes.count;
        number_map_put(&known->tag_by_hash, hash, tag);
    }
    return (uint32_t)tag;
}

static inline uint64_t offset_of(const struct mapping *mapping, const struct site *site)
{
    return site->address - mapping->start + mapping->offset;
}

/* 0 for a site that cannot be kept. */
static inline uint64_t key_of(const struct mapping *mapping, const struct site *site, bool is_exact)
{
    if (!mapping || !mapping->tag || offset_of(mapping, site) >> OFFSET_BITS)
        return 0;
    return ((uint64_t)mapping->tag << OFFSET_BITS | offset_of(mapping, site)) << 1 | is_exact;
}

/* The slot with the key, or else an empty one. `found` gets what it then held. */
static inline struct known_site *slot_for(struct site_table *table, uint64_t key, uint64_t *found)
{
    size_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> __builtin_clzll(table->capacity - 1);

    while ((*found = atomic_load_explicit(&table->slots[at].key, memory_order_acquire)) &&
           *found != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->slots[at];
}

bool known_sites_find_rule(const struct known_sites *known, const struct mapping *mapping,
                           struct site *site, bool is_exact)
{
    struct site_table *table = atomic_load_explicit(&known->table, memory_order_acquire);
    uint64_t key = key_of(mapping, site, is_exact);
    uint64_t found = 0;
    const struct known_site *slot = table && key ? slot_for(table, key, &found) : NULL;

    if (found) {
        site->rule = slot->rule;
        site->tag = slot->tag;
    }
    return found;
}

bool known_sites_find(const struct known_sites *known, const struct mapping *mapping,
                      struct site *site, bool is_exact)
{
    if (!known_sites_find_rule(known, mapping, site, is_exact))
        return false;

    const struct mapping_shape *shape = &known->shapes.items[mapping->tag - 1];

    site->object = shape->object;
    site->module = shape->object->module;
    site->vaddr = offset_of(mapping, site) + shape->vaddr_less_offset;
    site->is_placed = true;
    return true;
}

static void put(struct site_table *table, uint64_t key, struct short_rule rule, uint32_t tag)
{
    uint64_t found;
    struct known_site *slot = slot_for(table, key, &found);

    slot->rule = rule;
    slot->tag = tag;
    atomic_store_explicit(&slot->key, key, memory_order_release);
}

static struct site_table *grow(struct site_table *old)
{
    size_t capacity = old ? 4 * old->capacity : FIRST_CAPACITY;
    struct site_table *table = must_calloc(1, sizeof *table + capacity * sizeof *table->slots);

    table->smaller = old;
    table->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++) {
        if (old->slots[i].key)
            put(table, old->slots[i].key, old->slots[i].rule, old->slots[i].tag);
    }
    return table;
}

void known_sites_add(struct known_sites *known, const struct mapping *mapping,
                     const struct site *site)
{
    /* By how it was asked for: a rule may turn out to be exact, as a signal trampoline's does. */
    uint64_t key = key_of(mapping, site, site->key & 1);

    if (!key || !site->module || site->object->is_generated)
        return;

    struct mapping_shape *shape = &known->shapes.items[mapping->tag - 1];
    struct mapping_shape seen = {site->object, site->vaddr - offset_of(mapping, site)};

    if (!shape->object)
        *shape = seen;
    if (shape->object != seen.object || shape->vaddr_less_offset != seen.vaddr_less_offset)
        return;

    if (!known->table || known->count >= known->table->capacity / 4 * 3)
        known->table = grow(known->table);
    put(known->table, key, site->rule, site->tag);
    known->count++;
}
