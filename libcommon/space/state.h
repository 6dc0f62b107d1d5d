/* What a space is made of. For the files of this folder alone. */
#pragma once

#include "base/map.h"
#include "space/bias.h"
#include "space/live_threads.h"
#include "space/perf_map.h"
#include "space/space.h"

/* What has been worked out about one mapping. All zero is nothing yet. */
struct region {
    struct mapped_object *object;
    struct placement placement;
    bool is_placed;
    const char *failure; /* why it is not placed, when its object has a layout */
    unsigned reading;
};

struct copied_memory {
    uint64_t address;
    struct buffer bytes;
};

struct space {
    struct context *context;
    char *name; /* for messages: "process 12", or a path */

    struct process_view view;
    struct live_process live;
    struct core core;

    struct mapping_list mappings;
    uint64_t generation;
    struct region *regions; /* one for each mapping, made on first need */
    struct arena region_failures;

    struct thread_list threads;
    struct {
        struct copied_memory *items; /* by address */
        size_t count, capacity;
    } copies;

    /* Once a live process has been stopped: the pages that were then read and were not in a copy.
     */
    bool was_stopped;
    struct elf_file *program;
    struct {
        uint64_t *items;
        size_t count, capacity;
        size_t copied; /* how many of them the last stop copied */
    } uncopied;

    struct {
        struct mapped_object **items;
        size_t count, capacity;
    } objects;
    struct text_map newest_by_file; /* positions in `objects`, plus one */

    /* Following a live process. `reading` counts the readings of its mappings, from 1. */
    unsigned reading, epoch;
    double read_at, time_to_spare;
    bool is_lost;        /* it has exited, or we may no longer read it */
    bool is_one_of_many; /* of a table of processes, where that is no news */

    struct perf_map perf_map;
    unsigned perf_map_reading;
};

/* One with nothing in it, not even a name. */
struct space *space_allocate(struct context *context);

/* Call it before the mappings change. */
void space_forget_regions(struct space *space);

void space_forget_copies(struct space *space);

/* Reads a live process's mappings again if they may be out of date. True when it did. */
bool space_follow(struct space *space, bool after_miss);
