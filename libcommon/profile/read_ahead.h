/*
 * The records of perf_order.h, which another thread reads, unpacks and sorts while this one uses
 * them. That also takes the page faults off this thread. Set `order`, and zero the rest.
 */
#pragma once

#include <pthread.h>

#include "profile/perf_order.h"

#define READ_AHEAD_BATCHES 6

struct read_ahead {
    struct perf_order *order; /* it belongs to the thread that is filling a batch */
    size_t given;             /* how many records, before there was one */

    struct helper *helper;
    pthread_mutex_t lock;
    pthread_cond_t changed;

    struct record_batch {
        struct timed_record *items;
        size_t count, capacity;
    } batches[READ_AHEAD_BATCHES];
    size_t filled, emptied; /* how many batches, ever */
    bool is_filling, has_ended;

    const struct record_batch *current; /* or NULL */
    size_t next;
};

/* As perf_order_next(). Call it until it gives NULL: nothing is left to free then. */
const struct timed_record *read_ahead_next(struct read_ahead *ahead);
