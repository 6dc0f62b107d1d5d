/* The distinct stacks of a profile, each with its samples. It owns them. All zero is empty. */
#pragma once

#include "base/map.h"
#include "profile/sample.h"

struct counted_stack {
    uint64_t samples, period;
    uint32_t name; /* as a sample's */
    bool is_cut;

    size_t first, size; /* in `locations`; the innermost first */
};

struct stack_counts {
    struct counted_stack *items;
    size_t count, capacity;

    struct {
        uint32_t *items;
        size_t count, capacity;
    } locations;
    struct number_map by_hash;
};

/* It is empty afterwards. */
void stack_counts_deinit(struct stack_counts *stacks);

void stack_counts_add(struct stack_counts *stacks, const struct sample *sample);
