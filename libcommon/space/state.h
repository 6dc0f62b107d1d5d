/* What a space is made of. For the files of this folder alone. */
#pragma once

#include "base/map.h"
#include "space/bias.h"
#include "space/live_threads.h"
#include "space/object_table.h"
#include "space/space.h"

/* What has been worked out about one mapping. All zero is nothing yet. */
struct region {
    struct mapped_object *object;
    struct placement placement;
    bool is_placed;
    char *failure; /* why it is not placed, when its object has a layout */

    uint64_t generation; /* the space's, when this was worked out */
    unsigned reading;
};

struct copied_memory {
    uint64_t address;
    struct buffer bytes;
};

struct space {
    struct context *context;
    char *name;   /* for messages: "process 12", or a path */
    unsigned pid; /* or 0 */

    /* At most one of these is set. */
    struct live_process *live;
    struct core *core;
    bool is_maps_file;
    struct space_source source;

    struct mapping_table mappings;
    uint64_t generation;
    struct object_table *objects; /* it may be shared */
    struct jit *jit;              /* NULL until it is needed */

    struct {
        struct region *items;
        size_t count, capacity;
    } regions;
    struct number_map region_by_start; /* positions plus one */

    struct thread_list threads;
    struct {
        struct copied_memory *items; /* by address */
        size_t count, capacity;
    } copies;

    /* Once a live process has been stopped: the pages that were read later, and not from a copy. */
    bool is_snapshot; /* until the context is refreshed, the mappings stay those of the stop */
    /* /proc/PID/mem as the stop opened it, or -1. process_vm_readv would wait for a userfaultfd. */
    int snapshot_memory;
    struct elf_file *program;
    struct {
        uint64_t *items;
        size_t count, capacity;
        size_t copied; /* how many of them the last stop copied */
    } uncopied;

    /* Following a live process. `reading` counts the readings of its mappings, from 1. */
    unsigned reading, epoch;
    double read_at, time_to_spare;
    bool is_lost;        /* it has exited, or we may no longer read it */
    bool is_one_of_many; /* of a table of processes, where that is no news */
};

/* Takes over the table, in place of the space's own. */
void space_replace_mappings(struct space *space, struct mapping_table mappings);

void space_forget_regions(struct space *space);
void space_forget_copies(struct space *space);

/* True when an inaccessible mapping, such as a guard page, lies just below. */
bool space_has_guard_below(const struct space *space, const struct mapping *mapping);

/* Appends only what the process itself had, never a mapped file's bytes. A failure adds nothing. */
bool space_append_source(struct space *space, uint64_t address, uint64_t size,
                         struct buffer *bytes);
