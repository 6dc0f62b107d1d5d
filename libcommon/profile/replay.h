/* One recording, while its records are replayed into a profile. For profile.c and replay_samples.c.
 */
#pragma once

#include "profile/event_choice.h"
#include "profile/profile.h"
#include "profile/read_ahead.h"
#include "profile/sample_queue.h"
#include "profile/walk_pool.h"

struct replay {
    struct profile *profile;
    const struct profile_request *request;

    struct perf_input input;
    struct perf_order order;

    struct crew crew;
    struct walk_pool *_Atomic pool; /* NULL until a sample has a copied stack */
    struct read_ahead ahead;

    struct mapped_files files;
    struct tasks tasks;
    struct kernel_code kernel;
    struct event_choice choice;

    /* A sample goes from the maker, perhaps through the pool, to the queue, and is then counted. */
    struct stack_maker maker;
    struct stack_job job; /* for one that has no copied stack */
    struct sample_queue queue;

    char *folder;
    uint64_t last_time;
    bool lacks_cpus; /* some were asked for, and a sample does not say */

    /* A perf that tells of both tells of the same samples twice. */
    uint64_t lost_records, lost_samples;
};

/* The queue's receiver. `argument` is the replay. */
void replay_count_sample(void *argument, const struct sample *sample);

/* Each of these takes in one kind of record. False when it is malformed. */
bool replay_sample(struct replay *replay, const struct timed_record *timed, struct cursor body);
bool replay_deferred_chain(struct replay *replay, const struct perf_event *event,
                           struct cursor body);
void replay_switch(struct replay *replay, const struct timed_record *timed, struct cursor body);

/* Counts all the samples that are still on their way. */
void replay_finish_samples(struct replay *replay);
