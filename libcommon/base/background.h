/*
 * Runs one task on a thread of its own, while its starter goes on. The task may run parallel loops,
 * and must never wait for its starter. A command waits for all of them before it ends.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* It must not move until it is done. */
struct background {
    void (*task)(void *context);
    void *context;
    struct runtime *runtime;
    atomic_bool is_done;
};

/* False when no thread can be had, and then the task has not run. */
bool background_start(struct background *background, void (*task)(void *context), void *context);

/* Once this is true, or the wait has returned, all that the task wrote may be read. */
static inline bool background_is_done(const struct background *background)
{
    return background->is_done;
}

void background_wait(const struct background *background);

/* For the context's end, and before a fork, whose child would keep the tasks' locks. */
void background_wait_for_all(void);
