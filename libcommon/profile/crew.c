#include "profile/crew.h"

#include <time.h>

#include "base/clock.h"
#include "base/memory.h"

/* Waking a thread takes as long as many walks, so it looks for work this long before it sleeps. */
#define MOST_IDLE_NS 100000

#define MOST_SPINS 20000

static void sleep_until_called(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->sleepers++;
    if (!crew->is_closing)
        pthread_cond_wait(&crew->has_work, &crew->lock);
    crew->sleepers--;
    pthread_mutex_unlock(&crew->lock);
}

static void help(void *argument)
{
    struct crew *crew = argument;
    unsigned member = crew->members++;
    uint64_t busy_ns = 0;

    while (!crew->is_closing) {
        if (crew->work(crew->argument, member))
            busy_ns = clock_ns(CLOCK_MONOTONIC);
        else if (clock_ns(CLOCK_MONOTONIC) - busy_ns > MOST_IDLE_NS)
            sleep_until_called(crew);
    }
}

void crew_init(struct crew *crew, crew_work *work, void *argument)
{
    *crew = (struct crew){work, argument, .most = MIN_OF(parallel_jobs() - 1, CREW_MOST_HELPERS)};
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->has_work, NULL);
}

void crew_deinit(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->is_closing = true;
    pthread_cond_broadcast(&crew->has_work);
    pthread_mutex_unlock(&crew->lock);

    while (crew->count)
        helper_join(crew->helpers[--crew->count]);

    pthread_cond_destroy(&crew->has_work);
    pthread_mutex_destroy(&crew->lock);
}

void crew_call(struct crew *crew, size_t wanted)
{
    if (crew->sleepers) {
        pthread_cond_signal(&crew->has_work);
    } else if (crew->count < MIN_OF(wanted, crew->most)) {
        crew->helpers[crew->count] = helper_start(help, crew);
        if (crew->helpers[crew->count])
            crew->count++;
        else
            crew->most = crew->count;
    }
}

/* The wait is mostly microseconds, but the helper may have lost its processor. */
void crew_wait(size_t tries)
{
    if (tries > MOST_SPINS)
        nanosleep(&(struct timespec){0, 1000}, NULL);
}
