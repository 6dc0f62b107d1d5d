#include "profile/known_sites.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/parallel.h"

/* A key has 31 bits for the distance from the mapping's start. */
#define LARGEST_MAPPING INT32_MAX

#define SHAPES_IN_PAGE ((size_t)1024)
#define FIRST_CAPACITY 64

struct site_table {
    struct site_table *smaller; /* another thread may still be reading it */
    size_t capacity;
    struct known_site slots[];
};

/* The table is written last, once a site is known. */
struct mapping_shape {
    _Atomic(struct site_table *) table;
    struct mapped_object *object;
    struct module *module;
    uint64_t offset, first_vaddr; /* of its start */
    uint16_t machine;

    /* It changes often, so it is kept off the cache line that other threads read. */
    char apart[CACHE_LINE_SIZE];
    size_t count;
};

static inline struct mapping_shape *shape_of(const struct known_sites *known, size_t tag)
{
    return &known->shapes[(tag - 1) / SHAPES_IN_PAGE][(tag - 1) % SHAPES_IN_PAGE];
}

void known_sites_forget(struct known_sites *known)
{
    for (size_t tag = 1; tag <= known->shape_count; tag++) {
        struct mapping_shape *shape = shape_of(known, tag);

        for (struct site_table *table = shape->table, *next; table; table = next) {
            next = table->smaller;
            free(table);
        }
        shape->table = NULL;
        shape->count = 0;
    }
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
        mapping->limit - mapping->start <= LARGEST_MAPPING &&
        (mapping_has_file(mapping) || mapping_is_vdso(mapping))) {
        struct mapping_shape **page = &known->shapes[known->shape_count / SHAPES_IN_PAGE];

        if (!*page)
            *page = must_calloc(SHAPES_IN_PAGE, sizeof **page);
        tag = ++known->shape_count;
        shape_of(known, tag)->offset = mapping->offset;
        number_map_put(&known->tag_by_hash, hash, tag);
    }
    return (uint32_t)tag;
}

/* NULL for a mapping whose sites are not kept. */
static struct mapping_shape *find_shape(const struct known_sites *known,
                                        const struct mapping *mapping)
{
    return mapping && mapping->tag ? shape_of(known, mapping->tag) : NULL;
}

/* Where the mapping started when it got its tag: a later one may have cut its start off. */
static uint64_t origin_of(const struct mapping_shape *shape, const struct mapping *mapping)
{
    return mapping->start - (mapping->offset - shape->offset);
}

bool known_mapping_init(struct known_mapping *view, const struct known_sites *known,
                        const struct mapping *mapping, const struct arch *arch)
{
    const struct mapping_shape *shape = find_shape(known, mapping);
    struct site_table *table = shape ? shape->table : NULL;

    if (!table || shape->machine != arch->machine)
        return false;

    *view = (struct known_mapping){mapping->start,
                                   mapping->limit - mapping->start,
                                   origin_of(shape, mapping),
                                   table->slots,
                                   table->capacity - 1,
                                   mapping,
                                   shape};
    return true;
}

struct site known_mapping_site(const struct known_mapping *view, uint64_t address, bool is_exact)
{
    return (struct site){address,
                         is_exact,
                         .object = view->shape->object,
                         .module = view->shape->module,
                         .vaddr = address - view->origin + view->shape->first_vaddr,
                         .is_placed = true};
}

static void put(struct site_table *table, uint32_t key, struct short_rule rule, uint32_t tag)
{
    size_t at = known_site_hash(key) & (table->capacity - 1);

    while (table->slots[at].key && table->slots[at].key != key)
        at = (at + 1) & (table->capacity - 1);

    table->slots[at].rule = rule;
    table->slots[at].tag = tag;
    atomic_store_explicit(&table->slots[at].key, key, memory_order_release);
}

static struct site_table *grow(struct site_table *old)
{
    size_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
    struct site_table *table = must_calloc_lines(sizeof *table + capacity * sizeof *table->slots);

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
    struct mapping_shape *shape = find_shape(known, mapping);

    if (!shape || !site->module || site->object->is_generated)
        return;

    uint64_t distance = site->address - origin_of(shape, mapping);

    if (!shape->table) {
        shape->object = site->object;
        shape->module = site->module;
        shape->first_vaddr = site->vaddr - distance;
        shape->machine = module_layout(site->module)->machine;
    }
    if (shape->object != site->object || shape->first_vaddr != site->vaddr - distance)
        return;

    if (!shape->table || shape->count >= shape->table->capacity / 2)
        shape->table = grow(shape->table);

    /* By how it was asked for: a rule may turn out to be exact, as a signal trampoline's does. */
    put(shape->table, known_site_key(distance, site->key & 1), site->rule, site->tag);
    shape->count++;
}
