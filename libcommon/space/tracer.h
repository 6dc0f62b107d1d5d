/*
 * The thread that holds a process with ptrace. It never reads the process's memory, which may
 * block, and it lets go by itself if its caller takes too long. When it ends, the kernel lets go of
 * the threads that never stopped, which no ptrace request can do.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "space/live.h"
#include "space/thread.h"

/* What the caller wants done with a thread. */
enum hold {
    HOLD_NONE,
    HOLD_ATTACH, /* it sleeps on, but if a signal wakes it, it stops and its call is mended */
    HOLD_STOP,
};

enum tracee_state {
    TRACEE_FREE,
    TRACEE_ATTACHED,
    TRACEE_STOPPING,
    TRACEE_STOPPED,
    TRACEE_STUCK, /* it did not stop in time */
    TRACEE_GONE,
};

struct tracee {
    struct thread thread; /* the tracer fills in the registers of one that has stopped */
    enum hold hold;

    /* The tracer's. */
    enum tracee_state state;
    int signal; /* that it was about to take, and must be handed back */
    bool was_restarted, was_woken;
    bool has_forked; /* and its child is held */

    /* The caller's. */
    uint64_t switches;     /* how often it had left a processor, when it was seen asleep */
    uint64_t thread_block; /* an address in its thread control block, or 0 */
    uint64_t first_run_time_ns;
    bool is_parent, is_ready, is_copied;
};

/* Set the first two, which are borrowed, and zero the rest. It must not move while it runs. */
struct tracer {
    const struct live_process *process;
    const struct elf_file *program;
    bool reads_all_registers; /* those that only variables need too */

    struct tracee *items; /* the caller frees them; see tracer_add() */
    size_t count, capacity;

    int refusal; /* an errno value */
    uint32_t refused_thread;
    bool has_given_up; /* on its caller, and has let go */
    double stopped_at, seconds_stopped;

    pthread_t thread;
    pthread_mutex_t lock; /* held by the tracer while it works */
    sem_t asked, answered;
    bool is_started, is_ending;
};

/* The pointer lasts until the next call. */
struct tracee *tracer_add(struct tracer *tracer, uint32_t id);

/* Does to each thread what its `hold` says. False after a refusal, or when it has given up. */
bool tracer_apply(struct tracer *tracer);

/* Lets go of every thread. After that, the tracer's fields may be read. */
void tracer_end(struct tracer *tracer);
