#include "profile/known_sites.h"

#include <stdlib.h>

#include "base/hash.h"

/* A key has a mapping's tag, an offset in the file, and whether the address is exact. */
#define OFFSET_BITS 39
#define SHAPES_IN_PAGE ((size_t)4096)

#define FIRST_CAPACITY 8192

struct mapping_shape {
    _Atomic(struct mapped_object *) object; /* it is written last, once a site is known */
    struct module *module;
    uint64_t vaddr_less_offset;
    uint16_t machine;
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

static inline struct mapping_shape *shape_of(const struct known_sites *known, size_t tag)
{
    return &known->shapes[(tag - 1) / SHAPES_IN_PAGE][(tag - 1) % SHAPES_IN_PAGE];
}

void known_sites_forget(struct known_sites *known)
{
    for (struct site_table *table = known->table, *next; table; table = next) {
        next = table->smaller;
        free(table);
    }

    for (size_t tag = 1; known->table && tag <= known->shape_count; tag++)
        shape_of(known, tag)->object = NULL;

    known->table = NULL;
    known->count = 0;
}

void known_sites_deinit(struct known_sites *known)
{
    known_sites_forget(known);
    for (size_t i = 0; i < SHAPE_PAGES; i++)
        free(known->shapes[i]);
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

    if (!tag && known->shape_count < SHAPE_PAGES * SHAPES_IN_PAGE &&
        (mapping_has_file(mapping) || mapping_is_vdso(mapping))) {
        struct mapping_shape **page = &known->shapes[known->shape_count / SHAPES_IN_PAGE];

        if (!*page)
            *page = must_calloc(SHAPES_IN_PAGE, sizeof **page);
        tag = ++known->shape_count;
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

static bool find(const struct known_sites *known, uint64_t key, struct site *site)
{
    struct site_table *table = atomic_load_explicit(&known->table, memory_order_acquire);
    uint64_t found = 0;
    const struct known_site *slot = table ? slot_for(table, key, &found) : NULL;

    if (found) {
        site->rule = slot->rule;
        site->tag = slot->tag;
    }
    return found;
}

bool known_sites_fill(const struct known_sites *known, const struct mapping *mapping,
                      struct site *site, const struct frame_target *target, bool is_exact)
{
    uint64_t key = key_of(mapping, site, is_exact);
    const struct mapping_shape *shape = key ? shape_of(known, mapping->tag) : NULL;
    struct mapped_object *object = shape ? shape->object : NULL;

    if (!object || shape->machine != target->arch->machine)
        return false;

    site->object = object;
    site->module = shape->module;
    site->vaddr = offset_of(mapping, site) + shape->vaddr_less_offset;
    site->is_placed = true;
    if (find(known, key, site) || site_try_study(site, *target, is_exact))
        return true;

    *site = (struct site){site->address, site->key};
    return false;
}

bool known_sites_update(const struct known_sites *known, const struct mapping *mapping,
                        struct site *site)
{
    return find(known, key_of(mapping, site, site->rule.is_exact), site);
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
    size_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
    size_t size = sizeof(struct site_table) + capacity * sizeof(struct known_site);
    struct site_table *table = memset(must_alloc(size), 0, size); /* in huge pages, if large */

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

    struct mapping_shape *shape = shape_of(known, mapping->tag);
    uint64_t vaddr_less_offset = site->vaddr - offset_of(mapping, site);

    if (!shape->object) {
        shape->module = site->module;
        shape->vaddr_less_offset = vaddr_less_offset;
        shape->machine = module_layout(site->module)->machine;
        shape->object = site->object;
    }
    if (shape->object != site->object || shape->vaddr_less_offset != vaddr_less_offset)
        return;

    if (!known->table || known->count >= known->table->capacity / 4 * 3)
        known->table = grow(known->table);
    put(known->table, key, site->rule, site->tag);
    known->count++;
}
