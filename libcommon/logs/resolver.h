/*
 * Finds the file and the vaddr of each frame in a batch. The steps are:
 *
 *   1. mappings.h       the log's own lists of mappings say which object has an address
 *   2. object_choice.h  chooses each frame's file, among those that objects.h finds
 *   3. frame_check.h    matches each frame against its file
 *   4. load_bias.h      infers where a file was loaded, if its frames have only addresses
 *   5. build_check.h    refuses all frames of a file that proves to be another build
 */
#pragma once

#include "logs/batch.h"
#include "logs/frame_check.h"
#include "logs/mappings.h"

/* A frame, with where it stands in the log and what has been found out about it. */
struct log_entry {
    struct log_frame frame;
    const struct log_piece *piece;
    struct log_position position;
    struct text executable; /* the program that the log has named, or empty */

    /* A resolved frame has an object and no failure. One that needs no answer has neither. */
    struct log_object *object;
    struct frame_match match;
    const char *failure;

    const struct log_candidates *candidates; /* or NULL, when it names no object */
    uint32_t tally;                          /* a position in `tallies`, plus one */
    bool is_proven : 1;                      /* its file is, by a build ID or by the process */
    bool needs_bias : 1;
    bool taken_by_kernel : 1;     /* logs/kernel_log.h answers it */
    bool may_be_fault : 1;        /* the frame above may be a signal trampoline */
    bool already_decremented : 1; /* the logger subtracted 1 from an exact PC */
    bool was_exact : 1;           /* may_be_exact, before detect_signal_frame() changed it */
};

static inline bool in_same_stack(const struct log_entry *one, const struct log_entry *other)
{
    return one->frame.stack == other->frame.stack;
}

/* Its object was loaded with this bias, which makes its address a vaddr. */
static inline void place_at_bias(struct log_entry *entry, uint64_t bias)
{
    entry->frame.number_kinds = NUMBER_IS_VADDR;
    entry->frame.number = entry->frame.address - bias;
    entry->needs_bias = false;
}

struct log_entries {
    struct log_entry *items;
    size_t count, capacity;
};

/* Set up `objects`, and zero the rest. */
struct log_resolver {
    struct log_objects objects;
    struct log_mappings mappings;

    bool has_frames, has_used_file; /* in any log; the file is that of -e */
    bool has_runtime_frames;        /* so a bare number is no vaddr */
    uint8_t perf_number_kinds;      /* what perf's numbers have proved to be in this log */

    /* One for each time that an object was loaded. */
    struct {
        struct load_tally *items;
        size_t count, capacity;
    } tallies;
    struct number_map by_load;

    /* A memo, since a profile repeats its frames. */
    struct {
        struct frame_match *items;
        size_t count, capacity;
    } matches;
    struct number_map by_frame;

    struct arena messages;

    /* Failures that many frames share, worded once. */
    struct error no_object, no_symbol, may_be_fault, may_be_newer;
};

void log_resolver_deinit(struct log_resolver *resolver);

/* The next log shares nothing with this one but its files. */
void log_resolver_end_log(struct log_resolver *resolver);

/* Fills in the entries. What they point to lasts until the next call. */
void log_resolve(struct log_resolver *resolver, struct log_entries *entries);
