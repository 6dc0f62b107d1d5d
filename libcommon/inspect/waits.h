/*
 * Who waits for whom: each thread's mutex or rwlock and its holder, or the thread that it joins,
 * and the deadlocks that those form. A lock is known by the futex call that its waiter sleeps in,
 * and by its own words, which are laid out as glibc has them. No debug file is needed.
 */
#pragma once

#include "unwind/stacks.h"

enum wait_kind {
    WAIT_NONE,
    WAIT_MUTEX,
    WAIT_TO_READ, /* an rwlock */
    WAIT_TO_WRITE,
    WAIT_LOCK, /* of another kind, such as malloc's or Rust's, which records no holder */
    WAIT_JOIN,
};

/* The 32-bit words around a futex. */
enum { WORDS_BEFORE_FUTEX = 3, FUTEX_WORDS = 12 };

struct wait {
    uint32_t thread;
    enum wait_kind kind;
    uint64_t address; /* of the lock */
    char *name;       /* of its variable, or NULL */
    bool has_timeout;

    uint32_t owner;   /* as the lock records it, or 0 */
    uint32_t holder;  /* the thread of this process that has that ID, or 0 */
    uint32_t readers; /* that hold an rwlock */
    bool is_shared;   /* between processes */

    size_t deadlock; /* the number of its cycle, from 1; or 0 */

    struct system_call call;
    uint32_t words[FUTEX_WORDS];
};

/* All zero is an empty list. */
struct wait_list {
    struct wait *items;
    size_t count, capacity;
    size_t deadlock_count;
    struct number_map by_thread; /* positions plus one */
};

void waits_deinit(struct wait_list *waits);

/* Starts again, and only copies the words: it may be called while a process is stopped. */
void waits_copy(struct wait_list *waits, struct space *space);

/* By its system call alone. False when it surely waits for none. */
bool thread_may_wait_for_lock(struct space *space, const struct thread *thread);

/* Then tells the locks from other futexes, for the threads that have a stack. */
void waits_explain(struct wait_list *waits, struct space *space, const struct stack_list *stacks);

/* NULL when the thread waits for nothing that we know. */
const struct wait *waits_of(const struct wait_list *waits, uint32_t thread);
