/* Why a profile's stacks are not whole: a count for each cause and file, and the words for it. */
#pragma once

#include "profile/locations.h"
#include "profile/sample.h"

struct fault_count {
    uint64_t samples;
    enum stack_fault cause;
    uint32_t location; /* of the first frame at fault, where the cause is a file's */
};

/* All zero is empty. */
struct stack_faults {
    struct fault_count *items;
    size_t count, capacity;
    struct number_map by_cause; /* positions plus one */
    size_t copy_size;           /* the largest that perf was asked for */
};

/* It is empty afterwards. */
void stack_faults_deinit(struct stack_faults *faults);

/* For a sample that is not complete. It counts once: for its cut, or else for its gap. */
void stack_faults_add(struct stack_faults *faults, const struct locations *locations,
                      const struct sample *sample);

/* Puts the commonest first. Nothing may be added afterwards. */
void stack_faults_sort(struct stack_faults *faults);

/* Appends what follows "12% of stacks", with the cure. The locations must have been named. */
void stack_faults_describe(const struct stack_faults *faults, size_t position,
                           const struct locations *locations, struct buffer *out);

/* One word, for JSON. NULL for FAULT_NONE. */
const char *stack_fault_name(enum stack_fault cause);
