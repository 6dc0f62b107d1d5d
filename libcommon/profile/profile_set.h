/*
 * What a view shows: one profile, or two that are compared. The set says how their stacks are
 * weighed, and gives each module a name that means the same in both. It borrows the profiles.
 */
#pragma once

#include "profile/profile.h"

/* A profile that is shown alone is the one AFTER. */
enum side { AFTER, BEFORE, SIDE_COUNT };

enum weighing { WEIGH_AS_RECORDED, WEIGH_SAMPLES, WEIGH_PERIODS };

struct profile_set {
    const struct profile *profiles[SIDE_COUNT]; /* BEFORE may be NULL */

    bool periods;     /* a stack weighs the sum of its periods, and not its number of samples */
    const char *unit; /* of the weights, in the plural */

    struct text *modules[SIDE_COUNT]; /* a name for each of a profile's files, or unknown */
    struct text programs[SIDE_COUNT]; /* known when the program was renamed between the two */
};

void profile_set_init(struct profile_set *set, const struct profile *after,
                      const struct profile *before, enum weighing weighing);
void profile_set_deinit(struct profile_set *set);

/* The command of a stack, as AFTER names it. */
struct text profile_set_command(const struct profile_set *set, enum side side,
                                const struct counted_stack *stack);

/* Appends what the shares are of: "4000000 ns of cpu-clock in 16 samples". It is not escaped. */
void profile_set_describe(const struct profile_set *set, enum side side, struct buffer *out);
