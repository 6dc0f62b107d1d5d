/*
 * Turns ranges that may overlap into steps that do not: a sorted list in which each value holds
 * from its start up to the next one's. The value 0 means "nothing here". The caller frees `items`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t priority; /* the highest wins where ranges overlap */
    uint32_t value;
};

struct range_list {
    struct range *items;
    size_t count, capacity;
};

struct step {
    uint64_t start;
    uint32_t value;
};

struct step_list {
    struct step *items;
    size_t count, capacity;
};

/* Replaces the contents of `steps`, and reorders `ranges`. Empty ranges count for nothing. */
void steps_from_ranges(struct step_list *steps, struct range_list *ranges);

uint32_t steps_value_at(const struct step_list *steps, uint64_t address);

/* True when `value` holds somewhere in [start, end). */
bool steps_touch(const struct step_list *steps, uint64_t start, uint64_t end, uint32_t value);
