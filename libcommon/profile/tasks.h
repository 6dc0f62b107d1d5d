/*
 * A recording's processes and threads, as they stand at the record being read. Each process has a
 * space, which the table owns. A pointer to either lasts until the table is next asked for one.
 */
#pragma once

#include "profile/perf_stream.h"
#include "profile/string_table.h"
#include "space/jit.h"

#define TASK_NO_NAME UINT32_MAX

/* Samples still come from a process that has exited, so this many of those are kept. */
#define TASKS_MOST_EXITED 128

struct task_process {
    uint32_t pid;
    uint64_t serial; /* new at each fork and exec; 0 when it has been let go */
    size_t live_threads;

    struct space *space;
    struct space *before_exec; /* or NULL. Until exec returns, the registers are of this program. */
    uint64_t last_job;         /* for profile/walk_pool.h */
};

struct task_thread {
    uint32_t name; /* in the table of names */
    uint32_t pid;
    uint64_t counted_in; /* the serial of the process that counts it as live, or 0 */
    bool has_exited;

    /* Its last deferred call chain, and the samples that wait for the next. */
    uint64_t cookie;
    struct buffer chain;
    struct held_sample *waiting;

    struct sleep *sleep; /* that it is in, or NULL: see profile/off_cpu.h */
};

/* Set the first six, which are borrowed, and zero the rest. */
struct tasks {
    struct space *model; /* the spaces are made beside this one */
    struct string_table *names;

    /* It is called before a process's spaces change or close. */
    void (*before_change)(void *argument, const struct task_process *process);
    void *argument;

    struct jit_recording jit;
    bool keeps_exited; /* all of them */

    struct {
        struct task_process *items;
        size_t count, capacity;
    } processes;
    struct {
        struct task_thread *items;
        size_t count, capacity;
    } threads;
    struct number_map process_by_id, thread_by_id;
    uint64_t serials;

    struct {
        uint32_t pid;
        uint64_t serial;
    } exited[TASKS_MOST_EXITED];
    size_t exits;
};

void tasks_deinit(struct tasks *tasks);

/* One that no record has told of is added, with nothing in it. */
struct task_process *tasks_process(struct tasks *tasks, uint32_t pid);
struct task_thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t id);

/* The same, with its generated code as it was at that time. */
struct task_process *tasks_process_at(struct tasks *tasks, uint32_t pid, uint64_t time);

/* Lets go of the program that it ran before, once it is seen in the new one. */
void tasks_end_exec(struct tasks *tasks, struct task_process *process);

/* NULL when there is none. */
struct task_thread *tasks_find_thread(const struct tasks *tasks, uint32_t id);

/* Takes in a FORK, COMM or EXIT record. False when it is malformed. */
bool tasks_follow(struct tasks *tasks, const struct perf_record *record, struct cursor body,
                  uint64_t time);

void tasks_add_mapping(struct tasks *tasks, uint32_t pid, const struct mapping *mapping);
