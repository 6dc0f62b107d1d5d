#include "profile/read_ahead.h"

#include <stdlib.h>

#include "base/memory.h"

/* A shorter recording is not worth a thread. */
#define WORTH_HELP ((uint64_t)1 << 20)

#define BATCH_RECORDS 1024
#define BATCH_BYTES ((size_t)2 << 20)

#define PREFETCH_DISTANCE ((ptrdiff_t)6)

/* False after the last. */
static bool fill(struct perf_order *order, struct record_batch *batch)
{
    for (size_t bytes = 0; batch->count < BATCH_RECORDS && bytes < BATCH_BYTES;) {
        const struct timed_record *timed = perf_order_next(order);

        if (!timed)
            return false;

        perf_record_hold(&timed->record);
        *ARRAY_PUSH(batch) = *timed;
        bytes += timed->record.body.size;
    }
    return true;
}

static void empty(struct record_batch *batch)
{
    while (batch->count)
        perf_record_release(&batch->items[--batch->count].record);
}

void read_ahead_deinit(struct read_ahead *ahead)
{
    for (size_t i = 0; i < READ_AHEAD_BATCHES; i++)
        free(ahead->batches[i].items);
}

static bool can_fill(const struct read_ahead *ahead)
{
    return ahead->is_open && ahead->filled - ahead->emptied < READ_AHEAD_BATCHES;
}

bool read_ahead_help(struct read_ahead *ahead)
{
    if (!can_fill(ahead) || ahead->is_filling || atomic_exchange(&ahead->is_filling, true))
        return false;

    /* Another thread may have filled the last one meanwhile. */
    if (can_fill(ahead)) {
        struct record_batch *batch = &ahead->batches[ahead->filled % READ_AHEAD_BATCHES];

        empty(batch);

        bool has_more = fill(ahead->order, batch);

        ahead->filled++;
        ahead->is_open = has_more;
    }

    ahead->is_filling = false;
    return true;
}

static void take_next_batch(struct read_ahead *ahead)
{
    if (ahead->filled - ahead->emptied <= READ_AHEAD_BATCHES / 2)
        crew_call(ahead->crew, 1);

    /* On a busy machine, no helper may get a processor for some time. */
    for (size_t tries = 0; ahead->is_open && ahead->filled == ahead->emptied; tries++) {
        if (!read_ahead_help(ahead))
            crew_wait(tries);
    }

    if (ahead->filled > ahead->emptied) {
        const struct record_batch *batch = &ahead->batches[ahead->emptied % READ_AHEAD_BATCHES];

        ahead->next = batch->items;
        ahead->end = batch->count ? batch->items + batch->count : batch->items;
        return;
    }

    for (size_t i = 0; i < READ_AHEAD_BATCHES; i++)
        empty(&ahead->batches[i]);
    ahead->order->keeps_header = ahead->uses_batches = false;
}

const struct timed_record *read_ahead_next(struct read_ahead *ahead)
{
    /* The records before the first with a time may change the header. A pipe has no size. */
    if (!ahead->has_started && ahead->order->released && ahead->order->input->size >= WORTH_HELP &&
        ahead->crew->most) {
        ahead->order->keeps_header = ahead->uses_batches = ahead->has_started = true;
        ahead->is_open = true;
        take_next_batch(ahead);
    }

    while (ahead->uses_batches && ahead->next == ahead->end) {
        ahead->emptied++;
        take_next_batch(ahead);
    }

    /* The batches also end at a record that would change the header, and this thread goes on. */
    if (!ahead->uses_batches)
        return perf_order_next(ahead->order);

    if (ahead->end - ahead->next > 3 * PREFETCH_DISTANCE)
        __builtin_prefetch(&ahead->next[3 * PREFETCH_DISTANCE]);
    if (ahead->end - ahead->next > PREFETCH_DISTANCE)
        perf_record_prefetch(&ahead->next[PREFETCH_DISTANCE].record);
    return ahead->next++;
}
