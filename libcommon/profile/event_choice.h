/*
 * Which of a recording's events makes the profile, and how many samples each has. A processor with
 * two kinds of core has an event for each, such as cpu_atom/cycles/ and cpu_core/cycles/. Those are
 * one family, and are added together.
 */
#pragma once

#include "profile/perf_fields.h"

#define NO_EVENT UINT32_MAX

struct event_state {
    uint32_t family;   /* its first event */
    char *plain_name;  /* without its kind of core */
    bool has_siblings; /* on the family's first */
    uint64_t samples;
};

/* Set the first three, which are borrowed, and `chosen` to NO_EVENT. Zero the rest. */
struct event_choice {
    const struct perf_header *header;
    const char *wanted; /* NULL means the first that has samples */
    bool wants_off_cpu;

    uint32_t chosen;
    bool is_whole_family;
    bool is_final;    /* an earlier event that turns out to have samples no longer takes over */
    bool has_changed; /* for the caller to clear */

    struct {
        struct event_state *items;
        size_t count, capacity;
    } events;
    struct text_map families, full_names;
    struct number_map last_counts; /* of a group's counters, plus one */
};

void event_choice_deinit(struct event_choice *choice);

/* Fails when the recording lacks what is wanted. The error gives only a cause. */
bool event_choice_check(struct event_choice *choice, struct error *error);

/*
 * Counts a sample record. True when it has a sample of the chosen event, whose period is then in
 * `fields`. In a group, one record has a sample for each member whose counter has moved.
 */
bool event_choice_take(struct event_choice *choice, uint32_t event, struct perf_sample *fields);

bool event_choice_includes(const struct event_choice *choice, uint32_t event);

/* The name under which an event is reported: for one of a family that is added up, the family's. */
const char *event_choice_name(const struct event_choice *choice, uint32_t event);

/* True when the chosen event only marks where a thread left the processor, and not for how long. */
bool event_choice_needs_switches(const struct event_choice *choice);
