/*
 * Detects a file that is another build than the log's. It counts the frames that match and those
 * that do not, for each time that an object was loaded. Only the resolver uses it.
 */
#pragma once

#include "logs/resolver.h"

struct load_tally {
    uint32_t fits, weak_mismatches; /* a repeated frame counts once */
    uint32_t in_data; /* weak mismatches that point at data, as a bad last frame may */
    const char *weak_reason, *strong_reason;

    bool has_bias;
    uint64_t bias;
    uint32_t bias_stack;
};

struct load_tally *log_tally_of(struct log_resolver *resolver, struct log_entry *entry);

/* Matches the frame against its object, and counts the result. */
void log_check_entry(struct log_resolver *resolver, struct log_entry *entry);

/* Sets the failure of each frame whose file has proved to be another build. */
void log_refuse_other_builds(const struct log_resolver *resolver, struct log_entries *entries);

/* The object owns the message, and gives the same one for all frames with that mismatch. */
const char *log_explain_mismatch(struct log_object *object, enum frame_mismatch mismatch,
                                 const struct log_frame *frame);
