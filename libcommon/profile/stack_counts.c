#include "profile/stack_counts.h"

#include <stdlib.h>

#include "base/hash.h"

void stack_counts_deinit(struct stack_counts *stacks)
{
    free(stacks->items);
    free(stacks->locations.items);
    number_map_deinit(&stacks->by_hash);
    *stacks = (struct stack_counts){0};
}

static bool are_equal(const struct stack_counts *stacks, const struct counted_stack *a,
                      const struct counted_stack *b)
{
    const uint32_t *locations = stacks->locations.items;

    return a->name == b->name && a->is_cut == b->is_cut && a->pid == b->pid &&
           a->thread == b->thread && a->cpu == b->cpu && a->size == b->size &&
           memcmp(locations + a->first, locations + b->first, a->size * sizeof *locations) == 0;
}

static uint64_t hash_of(const struct stack_counts *stacks, const struct counted_stack *stack)
{
    uint64_t task =
        (uint64_t)stack->thread << 42 ^ (uint64_t)stack->pid << 20 ^ (uint64_t)stack->cpu << 10;

    return hash64(stacks->locations.items + stack->first, stack->size * sizeof(uint32_t), 0) ^
           task ^ (uint64_t)stack->name << 1 ^ stack->is_cut;
}

static void count_waiting(struct stack_counts *stacks, struct counted_stack stack, uint64_t hash)
{
    uint32_t *locations = stacks->locations.items;

    for (uint64_t position; (position = number_map_get(&stacks->by_hash, hash)); hash++) {
        struct counted_stack *known = &stacks->items[position - 1];

        if (are_equal(stacks, known, &stack)) {
            known->samples++;
            known->period = add_or_saturate(known->period, stack.period);
            return;
        }
    }

    memmove(locations + stacks->locations.count, locations + stack.first,
            stack.size * sizeof *locations);
    stack.first = stacks->locations.count;
    stacks->locations.count += stack.size;
    *ARRAY_PUSH(stacks) = stack;
    number_map_put(&stacks->by_hash, hash, stacks->count);
}

void stack_counts_flush(struct stack_counts *stacks)
{
    for (size_t i = 0; i < stacks->waiting_count; i++)
        count_waiting(stacks, stacks->waiting[i].stack, stacks->waiting[i].hash);
    stacks->waiting_count = stacks->waiting_size = 0;
}

void stack_counts_add(struct stack_counts *stacks, const struct sample *sample, unsigned keeps,
                      uint32_t gap)
{
    if (stacks->waiting_count == COUNT_OF(stacks->waiting))
        stack_counts_flush(stacks);

    size_t first = stacks->locations.count + stacks->waiting_size;

    stacks->locations.items =
        array_reserve(stacks->locations.items, &stacks->locations.capacity,
                      first + 2 * sample->frame_count + sample->outer_count, sizeof(uint32_t));

    uint32_t *locations = stacks->locations.items + first;
    size_t size = 0;

    for (size_t i = 0; i < sample->frame_count; i++) {
        if (sample->frames[i].follows_gap)
            locations[size++] = gap;
        locations[size++] = sample->frames[i].location;
    }

    if (sample->outer_count)
        memcpy(locations + size, sample->outer, sample->outer_count * sizeof *locations);
    size += sample->outer_count;

    struct waiting_stack *waiting = &stacks->waiting[stacks->waiting_count++];

    waiting->stack = (struct counted_stack){.samples = 1,
                                            .period = sample->period,
                                            .name = sample->name,
                                            .pid = keeps & KEEP_PID ? sample->pid : 0,
                                            .thread = keeps & KEEP_THREAD ? sample->thread : 0,
                                            .cpu = keeps & KEEP_CPU ? sample->cpu : 0,
                                            .is_cut = sample->end == STACK_CUT,
                                            .first = first,
                                            .size = size};
    waiting->hash = hash_of(stacks, &waiting->stack);
    stacks->waiting_size += size;
    number_map_prefetch(&stacks->by_hash, waiting->hash);
}
