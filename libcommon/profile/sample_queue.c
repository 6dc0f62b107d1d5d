#include "profile/sample_queue.h"

#include <stdlib.h>

/* A thread may sleep in the kernel for ever. */
#define MOST_HELD_FRAMES ((size_t)8 << 20)

static void set_sample(struct sample_queue *queue, struct held_sample *held,
                       const struct sample *sample)
{
    size_t size = sample->frame_count * sizeof *sample->frames;

    queue->frame_count += sample->frame_count - held->sample.frame_count;
    free(held->sample.frames);
    held->sample = *sample;
    held->sample.frames = memcpy(must_alloc(size), sample->frames, size);
}

static void hand_on(struct sample_queue *queue, struct held_sample *held)
{
    queue->hand_on(queue->argument, &held->sample);
    queue->frame_count -= held->sample.frame_count;
    free(take_pointer(&held->sample.frames));
    held->sample.frame_count = 0;
    held->was_handed_on = true;

    if (!held->cookie)
        free(held);
}

void sample_queue_flush(struct sample_queue *queue)
{
    while (queue->first) {
        struct held_sample *held = queue->first;

        if (queue->frame_count > MOST_HELD_FRAMES)
            queue->is_paused = false;
        else if (held->cookie || queue->is_paused)
            return;

        queue->first = held->next;
        hand_on(queue, held);
    }
}

void sample_queue_add(struct sample_queue *queue, const struct sample *sample, uint64_t cookie,
                      struct held_sample **waiting)
{
    if (!cookie && !queue->first && !queue->is_paused) {
        queue->hand_on(queue->argument, sample);
        return;
    }

    struct held_sample *held = must_calloc(1, sizeof *held);

    set_sample(queue, held, sample);
    held->cookie = cookie;

    if (cookie) {
        held->next_of_thread = *waiting;
        *waiting = held;
    }

    if (queue->keeps_order || !cookie) {
        *(queue->first ? &queue->last->next : &queue->first) = held;
        queue->last = held;
        sample_queue_flush(queue);
    }
}

void sample_queue_finish(struct sample_queue *queue, struct held_sample **waiting,
                         const struct sample *finished)
{
    struct held_sample *held = *waiting;

    *waiting = held->next_of_thread;
    held->cookie = 0;

    if (held->was_handed_on) {
        free(held);
        return;
    }

    if (finished)
        set_sample(queue, held, finished);
    if (!queue->keeps_order)
        hand_on(queue, held);
}
