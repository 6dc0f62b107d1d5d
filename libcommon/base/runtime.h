/*
 * What all the code that works for one context shares: its reporter, its threads and its memos of
 * names. Each context has its own. A thread enters it before working for the context, and the
 * threads that it starts inherit it, so a reader deep down can warn without being handed a context.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/name_memo.h"

/* All zero is silent, and uses every processor. */
struct runtime {
    const struct reporter *reporter;  /* see base/report.h; borrowed, or NULL */
    const char *const *setting_names; /* see base/setting.h; borrowed, or NULL */
    unsigned jobs;                    /* the most threads in a loop, or 0 for one a processor */
    bool has_no_background;           /* no task goes on after the call that started it */

    /* Any thread may set it. Long work then fails with ERROR_CANCELLED, and keeps nothing half
     * done. */
    atomic_bool is_cancelled;

    atomic_uint processors;                          /* counted on first need */
    unsigned background_tasks;                       /* under base/background.c's lock */
    struct spelling_memo *_Atomic memos[MEMO_COUNT]; /* each made on first need */
    atomic_bool warned_of_long_name;
    bool has_huge_heap; /* see heap_use_huge_pages() */
};

/* The calling thread's. A thread that has entered none gets one that the process shares. */
struct runtime *runtime_current(void);

/* Returns the one that the thread was in, for entering again afterwards. */
struct runtime *runtime_enter(struct runtime *runtime);

bool runtime_is_cancelled(void);

/* Fails once it is. */
bool runtime_check_cancelled(struct error *error);
