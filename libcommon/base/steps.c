#include "base/steps.h"

#include "base/memory.h"
#include "base/sort.h"

/* The ranges that have started, highest priority first. Those that have ended leave lazily. */
struct heap {
    const struct range **items;
    size_t count;
};

static void heap_push(struct heap *heap, const struct range *range)
{
    size_t at = heap->count++;

    for (; at > 0 && heap->items[(at - 1) / 2]->priority < range->priority; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = range;
}

static void heap_pop(struct heap *heap)
{
    const struct range *moving = heap->items[--heap->count];
    size_t at = 0;

    for (size_t child = 1; child < heap->count; child = 2 * at + 1) {
        if (child + 1 < heap->count &&
            heap->items[child + 1]->priority > heap->items[child]->priority)
            child++;
        if (heap->items[child]->priority <= moving->priority)
            break;

        heap->items[at] = heap->items[child];
        at = child;
    }
    heap->items[at] = moving;
}

void steps_from_ranges(struct step_list *steps, struct range_list *ranges)
{
    AUTO_FREE const struct range **started = must_realloc(NULL, ranges->count, sizeof(void *));
    struct heap heap = {started, 0};
    size_t next = 0;
    uint32_t current = 0;

    steps->count = 0;
    sort_by_key(ranges->items, ranges->count, sizeof *ranges->items);

    while (next < ranges->count || heap.count) {
        uint64_t address = next < ranges->count ? ranges->items[next].start : UINT64_MAX;

        if (heap.count)
            address = MIN_OF(address, heap.items[0]->end);

        while (next < ranges->count && ranges->items[next].start <= address)
            heap_push(&heap, &ranges->items[next++]);
        while (heap.count && heap.items[0]->end <= address)
            heap_pop(&heap);

        uint32_t value = heap.count ? heap.items[0]->value : 0;

        if (value != current)
            *ARRAY_PUSH(steps) = (struct step){address, value};
        current = value;
    }
}

uint32_t steps_value_at(const struct step_list *steps, uint64_t address)
{
    const struct step *step = last_key_up_to(steps->items, steps->count, sizeof *step, address);

    return step ? step->value : 0;
}

bool steps_touch(const struct step_list *steps, uint64_t start, uint64_t end, uint32_t value)
{
    size_t count = count_keys_up_to(steps->items, steps->count, sizeof *steps->items, start);

    for (size_t i = count ? count - 1 : 0; i < steps->count && steps->items[i].start < end; i++) {
        if (steps->items[i].value == value)
            return true;
    }
    return false;
}
