#include "base/sort.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

#define PREFETCH_DISTANCE 8
#define FEW_ITEMS 48
#define MANY_ITEMS 8192
#define WIDEST_DIGIT 11

static uint64_t key_at(const void *items, size_t position, size_t item_size)
{
    uint64_t key;

    memcpy(&key, (const char *)items + position * item_size, sizeof key);
    return key;
}

static void insertion_sort(struct keyed *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct keyed moving = keys[i];
        size_t at = i;

        for (; at > 0 && keys[at - 1].key > moving.key; at--)
            keys[at] = keys[at - 1];
        keys[at] = moving;
    }
}

/* Sorts between the two arrays, and returns the one that holds the result. */
static struct keyed *radix_sort(struct keyed *keys, struct keyed *spare, size_t count)
{
    uint64_t varying = 0;

    for (size_t i = 1; i < count; i++)
        varying |= keys[i].key ^ keys[0].key;

    /* Wider digits mean fewer passes, but more counters to clear in each. */
    unsigned bits = count > MANY_ITEMS ? WIDEST_DIGIT : 8;
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    size_t starts[(1 << WIDEST_DIGIT) + 1];

    for (unsigned shift = 0; shift < 64; shift += bits) {
        if (!(varying >> shift & mask))
            continue;

        memset(starts, 0, (mask + 2) * sizeof *starts);
        for (size_t i = 0; i < count; i++)
            starts[(keys[i].key >> shift & mask) + 1]++;
        for (size_t digit = 1; digit <= mask; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[keys[i].key >> shift & mask]++] = keys[i];

        struct keyed *sorted = spare;

        spare = keys;
        keys = sorted;
    }
    return keys;
}

static bool is_sorted(const void *items, size_t count, size_t item_size)
{
    for (size_t i = 1; i < count; i++) {
        if (key_at(items, i - 1, item_size) > key_at(items, i, item_size))
            return false;
    }
    return true;
}

void sort_by_key(void *items, size_t count, size_t item_size)
{
    if (is_sorted(items, count, item_size))
        return;

    AUTO_FREE struct keyed *keys = must_realloc(NULL, count, 2 * sizeof *keys);
    AUTO_FREE char *unsorted = must_realloc(NULL, count, item_size);
    const struct keyed *sorted = keys;

    for (size_t i = 0; i < count; i++)
        keys[i] = (struct keyed){key_at(items, i, item_size), i};

    if (count <= FEW_ITEMS)
        insertion_sort(keys, count);
    else
        sorted = radix_sort(keys, keys + count, count);

    memcpy(unsorted, items, count * item_size);

    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(unsorted + sorted[i + PREFETCH_DISTANCE].position * item_size);
        memcpy((char *)items + i * item_size, unsorted + sorted[i].position * item_size, item_size);
    }
}

size_t count_keys_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t first = 0;

    if (count == 0)
        return 0;

    /* Written so that the compiler can use a conditional move, which cannot be mispredicted. */
    while (count > 1) {
        size_t half = count / 2;

        first += key_at(items, first + half, item_size) <= key ? half : 0;
        count -= half;
    }
    return first + (key_at(items, first, item_size) <= key);
}

const void *last_key_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    count = count_keys_up_to(items, count, item_size, key);
    return count ? (const char *)items + (count - 1) * item_size : NULL;
}

/* The bounds come from a sample, and ignore stray values. */
void order_roughly(const void *items, size_t count, size_t item_size, uint32_t *order)
{
    uint64_t sample[64];
    size_t buckets = (size_t)1 << (64 - __builtin_clzll(count));
    AUTO_FREE uint16_t *starts = must_calloc(buckets, sizeof *starts);

    for (size_t i = 0; i < COUNT_OF(sample); i++)
        sample[i] = key_at(items, i * count / COUNT_OF(sample), item_size);
    sort_by_key(sample, COUNT_OF(sample), sizeof *sample);

    uint64_t spread = sample[COUNT_OF(sample) * 7 / 8] - sample[COUNT_OF(sample) / 8];
    unsigned shift = 64U - (unsigned)__builtin_clzll(spread / (buckets * 3 / 4) | 1);

    for (size_t i = 0; i < count; i++)
        starts[key_at(items, i, item_size) >> shift & (buckets - 1)]++;
    for (size_t bucket = 1, total = starts[0]; bucket < buckets; bucket++)
        starts[bucket] = (uint16_t)(total += starts[bucket]);
    for (size_t i = count; i-- > 0;)
        order[--starts[key_at(items, i, item_size) >> shift & (buckets - 1)]] = (uint32_t)i;
}
