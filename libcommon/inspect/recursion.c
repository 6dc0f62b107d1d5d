#include "inspect/recursion.h"

#include <stdlib.h>

#include "base/sort.h"
#include "inspect/calls.h"

#define LONGEST_PERIOD 64
#define LEAST_RECURRENCES 10
#define FUNCTIONS_TALLIED 6

struct repetition stack_repetition_at(const struct stack *stack, size_t first, size_t least_times)
{
    const struct stack_frame *frames = stack->frames.items + first;
    size_t count = stack->frames.count - first;
    struct repetition best = {1, 1};

    for (size_t period = 1; period <= LONGEST_PERIOD && period * least_times <= count; period++) {
        size_t length = period;

        /* A multiple of the best period only finds the same again. */
        if (best.times > 1 && period % best.period == 0 && period <= best.period * best.times / 2)
            continue;

        while (length < count &&
               frames[length].code.address == frames[length - period].code.address)
            length++;
        if (length / period > 1 && length / period * period > best.period * best.times)
            best = (struct repetition){period, length / period};
    }
    return best;
}

struct frame_span stack_find_recursion(const struct stack *stack)
{
    CLEANUP(number_map_deinit) struct number_map counts = {0};
    const struct stack_frame *frames = stack->frames.items;
    struct frame_span span = {0, stack->frames.count};

    for (size_t i = 0; i < span.end; i++)
        number_map_put(&counts, frames[i].code.address,
                       number_map_get(&counts, frames[i].code.address) + 1);

    while (span.first < span.end &&
           number_map_get(&counts, frames[span.first].code.address) < LEAST_RECURRENCES)
        span.first++;
    while (span.first < span.end &&
           number_map_get(&counts, frames[span.end - 1].code.address) < LEAST_RECURRENCES)
        span.end--;
    return span;
}

/* The key is less than 0 by the count, so that the commonest sorts first. */
struct tally {
    uint64_t key;
    const char *name;
};

void stack_add_tally(struct buffer *out, const struct stack *stack, struct frame_span span)
{
    CLEANUP(calls_deinit) struct call_list calls = {0};
    CLEANUP(number_map_deinit) struct number_map by_address = {0};
    CLEANUP(text_map_deinit) struct text_map by_name = {0};
    struct {
        struct tally *items;
        size_t count, capacity;
    } tallies = {must_alloc(sizeof(struct tally)), 0, 1};

    for (size_t depth = span.first; depth < span.end; depth++) {
        uint64_t address = stack->frames.items[depth].code.address;
        uint64_t position = number_map_get(&by_address, address);

        if (!position) {
            calls_add_frame(&calls, stack, depth);

            const char *name = calls.items[calls.count - 1].name;
            uint64_t *known = text_map_insert(&by_name, text_of(name));

            if (!*known) {
                *ARRAY_PUSH(&tallies) = (struct tally){0, *name ? name : "??"};
                *known = tallies.count;
            }
            number_map_put(&by_address, address, position = *known);
        }
        tallies.items[position - 1].key--;
    }

    sort_by_key(tallies.items, tallies.count, sizeof *tallies.items);
    for (size_t i = 0; i < MIN_OF(tallies.count, FUNCTIONS_TALLIED); i++)
        buffer_format(out, "%s%zu in %s", i ? ", " : "", (size_t)-tallies.items[i].key,
                      tallies.items[i].name);
    if (tallies.count > FUNCTIONS_TALLIED)
        buffer_format(out, ", and the rest in %zu others", tallies.count - FUNCTIONS_TALLIED);
    free(tallies.items);
}
