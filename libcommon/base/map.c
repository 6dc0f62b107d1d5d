#include "base/map.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

#define FIRST_CAPACITY 64

struct number_slot {
    uint64_t key, value;
};

struct text_slot {
    struct text key;
    uint64_t hash, value;
};

/* A slot is read before it is written, so each of calloc's fresh pages would be faulted in twice.
 */
static void *make_slots(size_t count, size_t size)
{
    return memset(must_realloc(NULL, count, size), 0, count * size);
}

void number_map_deinit(struct number_map *map)
{
    free(map->slots);
    *map = (struct number_map){0};
}

void number_map_clear(struct number_map *map)
{
    /* Wiping a large table after every small use would cost more than growing it again. */
    if (map->count < map->capacity / 16) {
        number_map_deinit(map);
    } else if (map->count) {
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
        map->count = 0;
    }
}

static size_t first_position(const struct number_map *map, uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> __builtin_clzll(map->capacity - 1);
}

void number_map_prefetch(const struct number_map *map, uint64_t key)
{
    if (map->count)
        __builtin_prefetch(&map->slots[first_position(map, key)]);
}

static struct number_slot *number_slot(const struct number_map *map, uint64_t key)
{
    size_t at = first_position(map, key);

    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

uint64_t number_map_get(const struct number_map *map, uint64_t key)
{
    return map->count ? number_slot(map, key)->value : 0;
}

static void number_map_grow(struct number_map *map)
{
    struct number_map old = *map;

    map->capacity = MAX_OF(old.capacity * 2, FIRST_CAPACITY);
    map->slots = make_slots(map->capacity, sizeof *map->slots);

    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].value)
            *number_slot(map, old.slots[i].key) = old.slots[i];
    }
    free(old.slots);
}

void number_map_put(struct number_map *map, uint64_t key, uint64_t value)
{
    if (map->count >= map->capacity / 2)
        number_map_grow(map);

    struct number_slot *slot = number_slot(map, key);

    map->count += !slot->value;
    *slot = (struct number_slot){key, value};
}

void text_map_deinit(struct text_map *map)
{
    free(map->slots);
    arena_deinit(&map->keys);
    *map = (struct text_map){0};
}

static struct text_slot *text_slot(const struct text_map *map, struct text key, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        struct text_slot *slot = &map->slots[at & (map->capacity - 1)];

        if (!slot->key.data || (slot->hash == hash && text_equal(slot->key, key)))
            return slot;
    }
}

uint64_t *text_map_find(const struct text_map *map, struct text key)
{
    if (!map->count)
        return NULL;

    struct text_slot *slot = text_slot(map, key, hash64(key.data, key.size, 0));

    return slot->key.data ? &slot->value : NULL;
}

static void text_map_grow(struct text_map *map)
{
    struct text_slot *old = map->slots;
    size_t old_capacity = map->capacity;

    map->capacity = MAX_OF(old_capacity * 2, FIRST_CAPACITY);
    map->slots = make_slots(map->capacity, sizeof *map->slots);

    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i].key.data)
            *text_slot(map, old[i].key, old[i].hash) = old[i];
    }
    free(old);
}

uint64_t *text_map_insert(struct text_map *map, struct text key)
{
    if (map->count >= map->capacity / 2)
        text_map_grow(map);

    uint64_t hash = hash64(key.data, key.size, 0);
    struct text_slot *slot = text_slot(map, key, hash);

    if (!slot->key.data) {
        *slot = (struct text_slot){.key = arena_copy(&map->keys, key), .hash = hash};
        map->count++;
    }
    return &slot->value;
}
