/* The distinct stacks of a profile, each with its samples. It owns them. All zero is empty. */
#pragma once

#include "base/map.h"
#include "profile/sample.h"

/* What tells stacks apart, besides their frames and their threads' names. */
enum { KEEP_PID = 1 << 0, KEEP_THREAD = 1 << 1, KEEP_CPU = 1 << 2 };

struct counted_stack {
    uint64_t samples, period;
    uint32_t name;             /* as a sample's */
    uint32_t pid, thread, cpu; /* the same where they are kept, and otherwise 0 */
    bool is_cut;

    size_t first, size; /* in `locations`; the innermost first. A gap is a location too. */
};

struct stack_counts {
    struct counted_stack *items;
    size_t count, capacity;

    struct {
        uint32_t *items;
        size_t count, capacity;
    } locations;
    struct number_map by_hash;

    /* They wait while their slots of the map are fetched. Their locations lie past the list's end.
     */
    struct waiting_stack {
        struct counted_stack stack;
        uint64_t hash;
    } waiting[16];
    size_t waiting_count, waiting_size;
};

/* It is empty afterwards. */
void stack_counts_deinit(struct stack_counts *stacks);

/* `gap` is the location that stands for one. It matters only if the sample has any. */
void stack_counts_add(struct stack_counts *stacks, const struct sample *sample, unsigned keeps,
                      uint32_t gap);

/* Call it before the stacks are read. */
void stack_counts_flush(struct stack_counts *stacks);
