/*
 * Time off the processor, from a sample taken as a thread leaves it and the record of its return.
 * The sample's stack and that record may come in either order. The later of them ends the sleep.
 */
#pragma once

#include "profile/sample.h"

struct sleep;

typedef void sample_receiver(void *argument, const struct sample *sample);

/* Call each of the other two once. That frees it. */
struct sleep *sleep_begin(sample_receiver *receive, void *argument);

/* For a sample whose `sleep` is set. It is copied, and gets the nanoseconds as its period. */
void sleep_set_stack(const struct sample *sample);

/* A time of 0 means that its end is not known, and then nothing is counted. NULL is allowed. */
void sleep_end(struct sleep *sleep, uint64_t time);
