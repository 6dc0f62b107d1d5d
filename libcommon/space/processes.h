/*
 * The spaces of any number of running processes, by PID. Each is opened on first need, and follows
 * its process through exec. One whose process has exited serves until its PID is used again.
 *
 * The table is bounded: it closes the least recently used, and keeps only a few that have exited.
 */
#pragma once

#include "base/map.h"
#include "space/space.h"

/* Set what comes before the blank line, and zero the rest. */
struct process_table {
    struct context *context;
    void (*before_closing)(void *argument); /* the last moment to use what its spaces gave out */
    void *argument;

    struct process *items;
    size_t count, capacity;
    struct number_map by_pid; /* positions plus one */
    uint64_t uses;
    size_t most_open, sweep_at;
};

void process_table_deinit(struct process_table *table);

/* The space in which to look for this address. It lasts until `before_closing` is called. */
struct space *process_table_space(struct process_table *table, unsigned pid, uint64_t address,
                                  struct error *error);
