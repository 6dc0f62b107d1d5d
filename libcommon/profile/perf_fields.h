/* The fields of the kernel's records, whose layout depends on their event. All of it is borrowed.
 */
#pragma once

#include "profile/perf_header.h"

#define PERF_UNKNOWN_TASK UINT32_MAX

struct perf_sample {
    uint32_t pid, thread, cpu;
    uint64_t ip, period;
    unsigned mode; /* PERF_RECORD_MISC_USER and the like */

    bool is_from_raw; /* the task, the period and the chain are those in its raw data */

    struct span counters; /* of its group, if they have IDs: see perf_counter_next() */
    struct span chain;    /* words; its data is NULL when the event has none */
    struct span calls;    /* the branch records, if they are a call stack: three words each */

    uint64_t abi;          /* PERF_SAMPLE_REGS_ABI_NONE when there are no user registers */
    struct span registers; /* a word for each bit of the event's mask */
    struct span stack;     /* what is valid of the copy, from sp up */
    size_t copy_size;      /* how much perf had room for */
};

struct perf_counter {
    uint64_t id, value;
};

/* Finds a record's event, and its time or else 0. False when it is of no event, or is too short. */
bool perf_record_identify(const struct perf_header *header, const struct perf_record *record,
                          uint32_t *event, uint64_t *time);

/* The thread that a record other than a sample comes from. */
uint32_t perf_record_thread(const struct perf_event *event, struct cursor body);

/* False when it is malformed. */
bool perf_sample_read(const struct perf_event *event, uint16_t misc, struct cursor body,
                      struct perf_sample *sample);

/* Takes the next of a sample's counters. False after the last. */
bool perf_counter_next(const struct perf_event *event, struct cursor *counters,
                       struct perf_counter *counter);
