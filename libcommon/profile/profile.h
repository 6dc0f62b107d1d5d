/*
 * A profile: the samples of one event of some perf recordings, unwound, counted and named. Reading
 * one replays its records in time order, so each sample meets its process as that then was. The
 * profile owns all that it holds. All zero is an empty one.
 */
#pragma once

#include "profile/locations.h"
#include "profile/stack_counts.h"
#include "profile/stack_faults.h"

#define TRUNCATED_FRAME "[truncated]"

struct profile;

/* An empty one chooses all. */
struct id_list {
    const uint32_t *items;
    size_t count;
    struct string_list names; /* those that have one of these at the time are chosen too */
};

/* All of it is borrowed. */
struct profile_request {
    struct context *context;
    const char *const *paths; /* each a file, a folder or "-"; their samples are added together */
    size_t path_count;
    const char *vmlinux, *kallsyms, *perf_map; /* optional */

    const char *event; /* NULL means the first that has samples */
    bool off_cpu;      /* a sample's period is the time that its thread then waited */

    struct id_list pids, threads, cpus;
    struct string_list commands; /* the threads' names */
    uint64_t start_ns, end_ns;   /* both are included */
    unsigned keeps;              /* KEEP_PID and the like */

    /* If it is set, it gets each sample in time order, and no stacks are counted. */
    void (*visit)(struct profile *profile, const struct sample *sample);
};

struct event_count {
    char *name;
    uint64_t samples;
};

struct profile {
    char *name;       /* of the first recording */
    char *event;      /* NULL when it has no samples, even before the filters */
    bool counts_time; /* the periods are nanoseconds */
    bool is_weighted; /* they differ, so the numbers of samples would give other shares */

    struct {
        struct event_count *items;
        size_t count, capacity;
    } other_events; /* that have samples too */

    struct stack_counts stacks;
    struct locations locations;
    struct string_table thread_names;

    uint64_t samples, period, first_ns, last_ns;
    uint64_t lost_samples;

    /* Of the event, before the filters. */
    uint64_t all_samples, all_first_ns, all_last_ns;

    bool has_call_chains;
    uint64_t whole_samples;
    struct stack_faults faults;

    bool is_system_wide;     /* perf record -a or -C */
    bool has_hardware_trace; /* which is not read */
    struct error damage;     /* the first; its message is empty when there is none */
};

/* Damage is no failure: the profile then has what came before it. */
bool profile_read(struct profile *profile, const struct profile_request *request,
                  struct error *error);
void profile_deinit(struct profile *profile);

/* What its counts are of: "samples", or where `periods` are added up, "ns" or the event. */
const char *profile_unit(const struct profile *profile, bool periods);

/* Unknown for a thread that no record named. */
static inline struct text profile_thread_name(const struct profile *profile, uint32_t name)
{
    return name < profile->thread_names.count ? profile->thread_names.items[name]
                                              : (struct text){0};
}
