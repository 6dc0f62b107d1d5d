/*
 * The threads that help to read one recording. Each calls `work` until that finds nothing to do,
 * and then sleeps. Any thread does any kind of work, so there is at most one for each processor.
 * The crew's owner must be able to do all the work itself: help may never come.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/parallel.h"

/* Beyond these, the owner cannot keep them busy. */
#define CREW_MOST_HELPERS 7

/* True when it did something. `member` is below CREW_MOST_HELPERS, and is each thread's own. */
typedef bool crew_work(void *argument, unsigned member);

struct crew {
    crew_work *work;
    void *argument;

    struct helper *helpers[CREW_MOST_HELPERS];
    size_t count, most; /* `most` is 0 when the owner works alone */

    pthread_mutex_t lock;
    pthread_cond_t has_work;
    atomic_uint members, sleepers;
    atomic_bool is_closing;
};

void crew_init(struct crew *crew, crew_work *work, void *argument);

/* Waits for the threads to end. */
void crew_deinit(struct crew *crew);

/* Wakes one that sleeps. If none does, starts another, unless there are `wanted` already. */
void crew_call(struct crew *crew, size_t wanted);

/* One turn of a loop that waits for a helper to finish what it took. `tries` counts the turns. */
void crew_wait(size_t tries);
