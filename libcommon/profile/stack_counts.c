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

/* The stack's locations lie just past the end of the list, and stay there only if it is new. */
static struct counted_stack *find_or_add(struct stack_counts *stacks, struct counted_stack stack)
{
    uint64_t task =
        (uint64_t)stack.thread << 42 ^ (uint64_t)stack.pid << 20 ^ (uint64_t)stack.cpu << 10;
    uint64_t hash =
        hash64(stacks->locations.items + stack.first, stack.size * sizeof(uint32_t), 0) ^ task ^
        (uint64_t)stack.name << 1 ^ stack.is_cut;

    for (uint64_t position; (position = number_map_get(&stacks->by_hash, hash)); hash++) {
        if (are_equal(stacks, &stacks->items[position - 1], &stack))
            return &stacks->items[position - 1];
    }

    stacks->locations.count += stack.size;
    *ARRAY_PUSH(stacks) = stack;
    number_map_put(&stacks->by_hash, hash, stacks->count);
    return &stacks->items[stacks->count - 1];
}

void stack_counts_add(struct stack_counts *stacks, const struct sample *sample, unsigned keeps,
                      uint32_t gap)
{
    size_t first = stacks->locations.count;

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

    struct counted_stack *stack = find_or_add(
        stacks, (struct counted_stack){.name = sample->name,
                                       .pid = keeps & KEEP_PID ? sample->pid : 0,
                                       .thread = keeps & KEEP_THREAD ? sample->thread : 0,
                                       .cpu = keeps & KEEP_CPU ? sample->cpu : 0,
                                       .is_cut = sample->end == STACK_CUT,
                                       .first = first,
                                       .size = size});

    stack->samples++;
    stack->period = add_or_saturate(stack->period, sample->period);
}
