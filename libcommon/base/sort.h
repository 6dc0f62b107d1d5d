/* Sorting and searching arrays of structs whose first member is a uint64_t key. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A key, and where its owner stands in another array. */
struct keyed {
    uint64_t key;
    size_t position;
};

/* A stable radix sort: items with equal keys keep their order. */
void sort_by_key(void *items, size_t count, size_t item_size);

/* How many of the sorted items have a key that is at most `key`. */
size_t count_keys_up_to(const void *items, size_t count, size_t item_size, uint64_t key);

/* The last of those items, or NULL. */
const void *last_key_up_to(const void *items, size_t count, size_t item_size, uint64_t key);

#define MOST_ROUGHLY_ORDERED UINT16_MAX

/* Fills in their positions so that near keys are together, which is all that lookups need. It takes
 * one pass. */
void order_roughly(const void *items, size_t count, size_t item_size, uint32_t *order);
