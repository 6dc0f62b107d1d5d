#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/runtime.h"

#define MOST_JOBS 256

struct loop {
    parallel_task *task;
    void *context;
    size_t count;
    atomic_size_t next_item;
    atomic_uint next_worker;
};

struct helper {
    pthread_t thread;
    void (*task)(void *context);
    void *context;
    struct runtime *runtime;
    cpu_set_t processors; /* all that we may run on */
};

static _Thread_local bool inside_loop;

void *must_calloc_lines(size_t size)
{
    void *memory = aligned_alloc(CACHE_LINE_SIZE, size + -size % CACHE_LINE_SIZE);

    if (!memory)
        report_out_of_memory();
    return memset(memory, 0, size);
}

unsigned parallel_jobs(void)
{
    struct runtime *runtime = runtime_current();
    cpu_set_t processors;

    if (inside_loop)
        return 1;

    if (!runtime->jobs && !runtime->processors) {
        bool known = sched_getaffinity(0, sizeof processors, &processors) == 0;

        runtime->processors = known ? (unsigned)CPU_COUNT(&processors) : 1;
    }
    return MIN_OF(runtime->jobs ? runtime->jobs : runtime->processors, MOST_JOBS);
}

bool parallel_is_inside_loop(void)
{
    return inside_loop;
}

/* Helpers */

static void *run_helper(void *argument)
{
    struct helper *helper = argument;

    runtime_enter(helper->runtime);
    sched_setaffinity(0, sizeof helper->processors, &helper->processors);
    helper->task(helper->context);
    return NULL;
}

/* The kernel often queues a new thread behind its creator, and moves it only after milliseconds. */
static void start_elsewhere(pthread_attr_t *attributes, struct helper *helper)
{
    int current = sched_getcpu();

    if (current < 0 || sched_getaffinity(0, sizeof helper->processors, &helper->processors) != 0)
        return;

    cpu_set_t others = helper->processors;

    CPU_CLR((size_t)current, &others);
#ifdef __GLIBC__
    if (CPU_COUNT(&others) > 0)
        pthread_attr_setaffinity_np(attributes, sizeof others, &others);
#else
    (void)attributes;
#endif
}

struct helper *helper_start(void (*task)(void *context), void *context)
{
    AUTO_FREE struct helper *helper = must_alloc(sizeof *helper);
    pthread_attr_t attributes;

    *helper = (struct helper){.task = task, .context = context, .runtime = runtime_current()};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PARALLEL_STACK_SIZE);
    start_elsewhere(&attributes, helper);

    bool started = thread_start(&helper->thread, &attributes, run_helper, helper);

    pthread_attr_destroy(&attributes);
    return started ? take_pointer(&helper) : NULL;
}

void helper_join(struct helper *helper)
{
    if (helper)
        pthread_join(helper->thread, NULL);
    free(helper);
}

/* Loops */

static void work(void *argument)
{
    struct loop *loop = argument;
    unsigned worker = loop->next_worker++;

    inside_loop = true;
    for (size_t item; (item = loop->next_item++) < loop->count;)
        loop->task(loop->context, item, worker);
    inside_loop = false;
}

void parallel_for(size_t count, parallel_task *task, void *context)
{
    parallel_for_if(true, count, task, context);
}

void parallel_for_if(bool worth_threads, size_t count, parallel_task *task, void *context)
{
    size_t workers = worth_threads && count > 1 ? MIN_OF(count, parallel_jobs()) : 1;

    if (workers <= 1) {
        for (size_t item = 0; item < count; item++)
            task(context, item, 0);
        return;
    }

    struct loop loop = {task, context, count};
    struct helper *helpers[MOST_JOBS];
    size_t started = 0;

    /* When a thread cannot be started, the others do its share. */
    while (started + 1 < workers && (helpers[started] = helper_start(work, &loop)))
        started++;

    work(&loop);
    while (started)
        helper_join(helpers[--started]);
}

bool thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                  void *argument)
{
    static const int faults[] = {SIGBUS,  SIGSEGV, SIGILL,  SIGFPE,
                                 SIGTRAP, SIGSYS,  SIGABRT, SIGPIPE};
    sigset_t blocked;
    sigset_t before;

    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);

    bool started = pthread_create(thread, attributes, run, argument) == 0;

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
