#include "base/background.h"

#include <pthread.h>

#include "base/parallel.h"
#include "base/runtime.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_ended = PTHREAD_COND_INITIALIZER;

static void *run_thread(void *argument)
{
    struct background *background = argument;

    runtime_enter(background->runtime);
    background->task(background->context);

    pthread_mutex_lock(&lock);
    background->runtime->background_tasks--;
    background->is_done = true;
    pthread_cond_broadcast(&one_ended);
    pthread_mutex_unlock(&lock);
    return NULL;
}

bool background_start(struct background *background, void (*task)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_t thread;

    *background = (struct background){task, context, runtime_current()};

    if (background->runtime->has_no_background)
        return false;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PARALLEL_STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_mutex_lock(&lock);

    bool started = thread_start(&thread, &attributes, run_thread, background);

    background->runtime->background_tasks += started;
    pthread_mutex_unlock(&lock);
    pthread_attr_destroy(&attributes);
    return started;
}

void background_wait(const struct background *background)
{
    pthread_mutex_lock(&lock);
    while (!background->is_done)
        pthread_cond_wait(&one_ended, &lock);
    pthread_mutex_unlock(&lock);
}

void background_wait_for_all(void)
{
    pthread_mutex_lock(&lock);
    while (runtime_current()->background_tasks)
        pthread_cond_wait(&one_ended, &lock);
    pthread_mutex_unlock(&lock);
}
