/* The tasks in a dump, each with the registers that its stack is walked from. */
#pragma once

#include "dump/state.h"

enum task_start {
    START_NONE,      /* it has no kernel frames: it has exited, or was running in user mode */
    START_CPU,       /* from its processor's registers */
    START_SWITCH,    /* from what the scheduler saved */
    START_NOT_SAVED, /* it was running, on a processor whose registers are not in the dump */
    START_UNREADABLE,
};

struct task {
    uint64_t address; /* of its task_struct, or 0 when the dump gives only its processor */
    struct thread thread;
    enum task_start start;

    /* With START_UNREADABLE. */
    enum page_state failure;
    uint64_t failed_address;
};

struct task_list {
    struct task *items;
    size_t count, capacity;
};

/*
 * The one that crashed comes first. It fills in the dump's report. Where the tasks cannot be
 * listed, there is one for each processor whose registers were saved.
 */
void dump_read_tasks(struct dump *dump, struct task_list *tasks);
