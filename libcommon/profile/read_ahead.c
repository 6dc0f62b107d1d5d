#include "profile/read_ahead.h"

#include <stdlib.h>

#include "base/parallel.h"

/* A short recording is not worth a thread, and one's first records change its header. */
#define RECORDS_BEFORE_HELP 128

#define BATCH_RECORDS 1024
#define BATCH_BYTES ((size_t)2 << 20)

#define PREFETCH_DISTANCE 6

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

/* The lock is held before and after. */
static void fill_next(struct read_ahead *ahead)
{
    struct record_batch *batch = &ahead->batches[ahead->filled % READ_AHEAD_BATCHES];

    ahead->is_filling = true;
    pthread_mutex_unlock(&ahead->lock);
    empty(batch);

    bool has_more = fill(ahead->order, batch);

    pthread_mutex_lock(&ahead->lock);
    ahead->is_filling = false;
    ahead->has_ended = !has_more;
    ahead->filled++;
    pthread_cond_signal(&ahead->changed);
}

static void read_on(void *argument)
{
    struct read_ahead *ahead = argument;

    pthread_mutex_lock(&ahead->lock);
    while (!ahead->has_ended) {
        if (ahead->is_filling || ahead->filled - ahead->emptied == READ_AHEAD_BATCHES)
            pthread_cond_wait(&ahead->changed, &ahead->lock);
        else
            fill_next(ahead);
    }
    pthread_mutex_unlock(&ahead->lock);
}

static void stop(struct read_ahead *ahead)
{
    helper_join(take_pointer(&ahead->helper));
    for (size_t i = 0; i < READ_AHEAD_BATCHES; i++) {
        empty(&ahead->batches[i]);
        free(ahead->batches[i].items);
    }

    pthread_cond_destroy(&ahead->changed);
    pthread_mutex_destroy(&ahead->lock);
    ahead->order->keeps_header = false;
}

static void start(struct read_ahead *ahead)
{
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    ahead->order->keeps_header = true;
    if (!(ahead->helper = helper_start(read_on, ahead)))
        stop(ahead);
}

static void take_next_batch(struct read_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->emptied += ahead->current != NULL;
    if (ahead->filled - ahead->emptied <= READ_AHEAD_BATCHES / 2)
        pthread_cond_signal(&ahead->changed);

    /* On a busy machine, the helper may not get a processor for some time. */
    while (ahead->filled == ahead->emptied && !ahead->has_ended) {
        if (ahead->is_filling)
            pthread_cond_wait(&ahead->changed, &ahead->lock);
        else
            fill_next(ahead);
    }

    bool has_one = ahead->filled > ahead->emptied;

    pthread_mutex_unlock(&ahead->lock);
    ahead->current = has_one ? &ahead->batches[ahead->emptied % READ_AHEAD_BATCHES] : NULL;
    ahead->next = 0;
    if (!has_one)
        stop(ahead);
}

const struct timed_record *read_ahead_next(struct read_ahead *ahead)
{
    /* What comes through a pipe is not held back for a batch to fill. */
    if (ahead->given++ == RECORDS_BEFORE_HELP && ahead->order->input->size && parallel_jobs() > 1)
        start(ahead);

    while (ahead->helper && (!ahead->current || ahead->next == ahead->current->count))
        take_next_batch(ahead);

    /* The helper also stops at a record that would change the header, and this thread goes on. */
    if (!ahead->helper)
        return perf_order_next(ahead->order);

    if (ahead->next + PREFETCH_DISTANCE < ahead->current->count)
        perf_record_prefetch(&ahead->current->items[ahead->next + PREFETCH_DISTANCE].record);
    return &ahead->current->items[ahead->next++];
}
