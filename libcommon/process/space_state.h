/* What a space is made of. For the files of this folder alone. */
#pragma once

#include "process/bias.h"
#include "process/perf_map.h"
#include "process/space.h"

/* What has been worked out about one mapping. All zero is nothing yet. */
struct region {
    struct mapped_object *object;
    struct placement placement;
    bool is_placed;
    char *failure; /* why it is not placed, when its object has a layout */
    unsigned epoch;
};

struct space {
    struct registry *registry;
    char *name; /* for messages: "process 12", or a path */

    struct process_view view;
    struct live_process live;
    struct core core;

    struct mapping_list mappings;
    struct region *regions; /* one for each mapping */

    struct {
        struct mapped_object **items;
        size_t count, capacity;
    } objects;
    struct text_map newest_by_file; /* positions in `objects`, plus one */

    /* Following a live process. The epoch counts the readings of its mappings, from 1. */
    unsigned epoch, waits_seen;
    double read_at, time_to_spare;
    bool is_lost; /* it has exited, or we may no longer read it */

    struct perf_map perf_map;
    unsigned perf_map_epoch;
};

/* Reads a live process's mappings again if they may be out of date. True when it did. */
bool space_follow(struct space *space, bool after_miss);
