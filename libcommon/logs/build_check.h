/* What all the frames of one load of an object say of its file. For the resolver alone. */
#pragma once

#include "logs/resolver.h"

struct load_tally {
    uint32_t fits, weak_mismatches; /* counting each place once */
    uint32_t in_data; /* of those mismatches: what a walk by frame pointers may end with */
    const char *weak_reason, *strong_reason;

    bool has_bias;
    uint64_t bias;
    uint32_t bias_stack;
};

struct load_tally *log_tally_of(struct log_resolver *resolver, struct log_entry *entry);

/* Reads the frame in its object, and adds what that shows to the tally. */
void log_check_entry(struct log_resolver *resolver, struct log_entry *entry);

/* Takes the answer from each frame whose file has been shown to be another build. */
void log_refuse_other_builds(const struct log_resolver *resolver, struct log_entries *entries);
