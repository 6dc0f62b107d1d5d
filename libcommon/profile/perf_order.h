/*
 * A recording's records in time order. They are written in order only within each processor, so
 * they wait here until perf's marks say that nothing earlier can follow. Where there are no marks,
 * the oldest are let go once very many wait. Set `input`, and zero the rest.
 */
#pragma once

#include "profile/perf_input.h"

struct timed_record {
    uint64_t time; /* or 0 */
    uint32_t event;
    struct perf_record record;
};

struct perf_order {
    struct perf_input *input;

    struct {
        struct timed_record *items;
        size_t count, capacity;
    } waiting;
    size_t next, released; /* the sorted start of `waiting` that may go */
    size_t copied_bytes;
    uint64_t latest, latest_at_mark;

    /* With `keeps_header`, it seems to end at a record that would change that, and goes on later.
     */
    bool keeps_header, is_held_up;

    struct timed_record current;
    struct perf_part *part;
    unsigned turn; /* how many records that part may still give */
};

void perf_order_deinit(struct perf_order *order);

/* NULL at the end. It lasts until the next call. The header has already taken in what is its own.
 */
const struct timed_record *perf_order_next(struct perf_order *order);
