/*
 * Decides where each frame of a stretch of log is, by all of them together. A frame is answered
 * when one reading of it fits one file, and no other frame shows that file to be another build.
 */
#pragma once

#include "logs/batch.h"
#include "logs/frame_check.h"
#include "logs/mappings.h"

struct log_entry {
    struct log_frame frame;
    const struct log_piece *piece;
    uint32_t process;
    struct text executable; /* what the log has said the program is, or unknown */

    /* An answer has an object and no failure. A frame that needs none has neither. */
    struct log_object *object;
    struct frame_match match;
    const char *failure;

    const struct log_candidates *candidates; /* or NULL, when it names no object */
    uint32_t tally;                          /* a position, plus one */
    bool is_proven : 1, needs_bias : 1;
    bool taken_by_kernel : 1;     /* logs/kernel_log.h has taken it over */
    bool may_be_fault : 1;        /* it follows what may be a signal's trampoline */
    bool already_decremented : 1; /* though it is exact */
    bool was_exact : 1;           /* its may_be_exact, before the frame above had a say */
};

struct log_entries {
    struct log_entry *items;
    size_t count, capacity;
};

/* Set up `objects`, and zero the rest. */
struct log_resolver {
    struct log_objects objects;
    struct log_mappings mappings;

    bool has_runtime_frames;   /* so a bare number is no vaddr */
    uint8_t perf_number_kinds; /* the number_kinds that perf's numbers have been seen to have */

    /* What the frames so far say of each load of each object. */
    struct {
        struct load_tally *items;
        size_t count, capacity;
    } tallies;
    struct number_map by_load;

    /* A profile has the same frames over and over. */
    struct {
        struct frame_match *items;
        size_t count, capacity;
    } matches;
    struct number_map by_frame;

    struct arena messages;
};

void log_resolver_deinit(struct log_resolver *resolver);

/* The next log shares nothing with this one but its files. */
void log_resolver_end_log(struct log_resolver *resolver);

/* Fills in the entries. What they point to lasts until the next call. */
void log_resolve(struct log_resolver *resolver, struct log_entries *entries);
