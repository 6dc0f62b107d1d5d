/*
 * The records of perf_order.h, which the crew reads, unpacks and sorts while this thread uses them.
 * That also takes the page faults off this thread. Set `order` and `crew`, and zero the rest.
 */
#pragma once

#include "profile/crew.h"
#include "profile/perf_order.h"

#define READ_AHEAD_BATCHES 6

struct read_ahead {
    struct perf_order *order; /* it belongs to the thread that is filling a batch */
    struct crew *crew;

    struct record_batch {
        struct timed_record *items;
        size_t count, capacity;
    } batches[READ_AHEAD_BATCHES];
    atomic_size_t filled, emptied; /* how many batches, ever */
    atomic_bool is_open, is_filling;

    /* The rest is this thread's alone, so it is kept off the cache lines that the crew reads. */
    char apart[CACHE_LINE_SIZE];
    bool has_started, uses_batches;
    const struct timed_record *next, *end; /* in the batch that is being emptied */
};

/* After the crew has ended. */
void read_ahead_deinit(struct read_ahead *ahead);

/* As perf_order_next(). */
const struct timed_record *read_ahead_next(struct read_ahead *ahead);

/* For any thread: fills a batch. False when there is no room, or another thread is at it. */
bool read_ahead_help(struct read_ahead *ahead);
