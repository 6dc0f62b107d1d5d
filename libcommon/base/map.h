/*
 * Hash tables whose values are numbers, most often a position in the caller's own array. Nothing is
 * ever removed. All zero is an empty map. A pointer to a value lasts until the next insertion.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"

/* From a number to a number that is not 0. */
struct number_map {
    struct number_slot *slots;
    size_t count, capacity;
};

/* For a key that will be looked up soon, in a map too large for the nearer caches. */
void number_map_prefetch(const struct number_map *map, uint64_t key);

void number_map_deinit(struct number_map *map);
void number_map_clear(struct number_map *map);

/* The value, or 0 when the key is absent. */
uint64_t number_map_get(const struct number_map *map, uint64_t key);
void number_map_put(struct number_map *map, uint64_t key, uint64_t value);

/* From a text, which it copies, to any number. */
struct text_map {
    struct text_slot *slots;
    size_t count, capacity;
    struct arena keys;
};

void text_map_deinit(struct text_map *map);

/* The value's place, or NULL when the key is absent. */
uint64_t *text_map_find(const struct text_map *map, struct text key);

/* The value's place. A key that was absent is added with the value 0. */
uint64_t *text_map_insert(struct text_map *map, struct text key);
