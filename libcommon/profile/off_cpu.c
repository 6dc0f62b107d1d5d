#include "profile/off_cpu.h"

#include <stdlib.h>

struct sleep {
    sample_receiver *receive;
    void *argument;

    struct sample sample; /* its frames are NULL until it has come */
    uint64_t end_time;
    bool has_ended;
};

struct sleep *sleep_begin(sample_receiver *receive, void *argument)
{
    struct sleep *sleep = must_alloc(sizeof *sleep);

    *sleep = (struct sleep){receive, argument};
    return sleep;
}

static void count_if_complete(struct sleep *sleep)
{
    struct sample *sample = &sleep->sample;

    if (!sleep->has_ended || !sample->frames)
        return;

    /* Where only some switches were sampled, each stands for its period of them. */
    if (sleep->end_time > sample->time &&
        !__builtin_mul_overflow(sleep->end_time - sample->time, sample->period, &sample->period))
        sleep->receive(sleep->argument, sample);

    free(sample->frames);
    free(sleep);
}

void sleep_set_stack(const struct sample *sample)
{
    struct sleep *sleep = sample->sleep;
    size_t size = sample->frame_count * sizeof *sample->frames;

    sleep->sample = *sample;
    sleep->sample.sleep = NULL;
    sleep->sample.frames = memcpy(must_alloc(size), sample->frames, size);
    count_if_complete(sleep);
}

void sleep_end(struct sleep *sleep, uint64_t time)
{
    if (!sleep)
        return;

    sleep->end_time = time;
    sleep->has_ended = true;
    count_if_complete(sleep);
}
