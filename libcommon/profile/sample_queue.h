/*
 * Samples that cannot be handed on yet: their user part is still to come, or, where order matters,
 * an earlier one's is. The queue owns the copies. Set the first three, and zero the rest.
 */
#pragma once

#include "profile/sample.h"

struct held_sample {
    struct sample sample;
    uint64_t cookie; /* of the call chain that it waits for, or 0 */
    struct held_sample *next, *next_of_thread;
    bool was_handed_on; /* the queue was full, and only its thread still knows it */
};

struct sample_queue {
    void (*hand_on)(void *argument, const struct sample *sample);
    void *argument;
    bool keeps_order;

    bool is_paused; /* the caller wants none for now. A full queue ends the pause. */
    struct held_sample *first, *last;
    size_t frame_count;
};

/* With a cookie, it is also put on `waiting`, its thread's list. */
void sample_queue_add(struct sample_queue *queue, const struct sample *sample, uint64_t cookie,
                      struct held_sample **waiting);

/* Takes the first sample off a thread's list. `finished` replaces it, unless it is NULL. */
void sample_queue_finish(struct sample_queue *queue, struct held_sample **waiting,
                         const struct sample *finished);

/* Hands on all that may go. At the end, finish every list and end the pause first. */
void sample_queue_flush(struct sample_queue *queue);
