/*
 * A profile: the samples of one event of a perf recording, unwound, counted and named. Reading it
 * replays the records in time order, so each sample meets its process as that then was. The profile
 * owns all that it holds. All zero is an empty one.
 */
#pragma once

#include "profile/locations.h"
#include "profile/stack_counts.h"

#define TRUNCATED_FRAME "[truncated]"

struct profile;

/* An empty one chooses all. */
struct id_list {
    const uint32_t *items;
    size_t count;
};

/* All of it is borrowed. */
struct profile_request {
    struct context *context;
    const char *path;                          /* a file, a folder or "-" */
    const char *vmlinux, *kallsyms, *perf_map; /* optional */

    const char *event; /* NULL means the first that has samples */
    struct id_list pids, threads;
    uint64_t start_ns, end_ns; /* both are included */

    /* If it is set, it gets each sample in time order, and no stacks are counted. */
    void (*visit)(struct profile *profile, const struct sample *sample);
};

struct profile {
    char *name;  /* of the recording */
    char *event; /* NULL when there are no samples */
    bool counts_time;
    struct string_list other_events; /* that have samples too */

    struct stack_counts stacks;
    struct locations locations;
    struct string_table thread_names;

    uint64_t samples, whole_samples, lost_samples;
    uint64_t first_ns, last_ns;
    bool has_call_chains;

    struct error damage; /* its message is empty when there is none */
};

/* Damage is no failure: the profile then has what came before it. */
bool profile_read(struct profile *profile, const struct profile_request *request,
                  struct error *error);
void profile_deinit(struct profile *profile);

/* Unknown for a thread that no record named. */
static inline struct text profile_thread_name(const struct profile *profile, uint32_t name)
{
    return name < profile->thread_names.count ? profile->thread_names.items[name]
                                              : (struct text){0};
}
