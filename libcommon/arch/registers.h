/*
 * A thread's registers, by their DWARF numbers, and the orders in which other formats store them.
 * Only those that can take part in finding a caller are kept.
 */
#pragma once

#include "base/cursor.h"

/* Beyond DWARF's first 32: one that an architecture numbers higher, such as ppc64's LR, and pc. */
enum { REGISTER_EXTRA = 32, REGISTER_PC, REGISTER_COUNT };

/* All zero knows none. */
struct registers {
    uint64_t known; /* a bit for each */
    uint64_t values[REGISTER_COUNT];
};

static inline bool register_is_known(const struct registers *registers, unsigned number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    if (number >= REGISTER_COUNT)
        return;

    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* `count` registers from number `first` lie at `position` of some array. Lists end with zeros. */
struct register_run {
    uint8_t position, first, count;
};

/* Reads an array of `size`-byte registers that starts at the cursor. False when it is cut short. */
bool registers_read(struct registers *registers, const struct register_run *order,
                    struct cursor array, size_t size);

/* Where the registers lie in perf's array, which has a word for each bit of its mask. */
struct register_words {
    uint64_t known; /* a bit for each register that is there */
    uint8_t positions[REGISTER_COUNT];
};

/* `order` gives each register's bit. */
struct register_words register_words_of(const struct register_run *order, uint64_t mask);

/* Leaves the value alone when the array lacks that register. */
static inline bool register_words_get(const struct register_words *words, struct cursor array,
                                      unsigned number, uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(words->known >> number & 1))
        return false;

    cursor_seek(&array, words->positions[number] * sizeof *value);
    *value = cursor_u64(&array);
    return true;
}

/* Afterwards just those of the array are known. */
void registers_read_words(struct registers *registers, const struct register_words *words,
                          struct cursor array);
