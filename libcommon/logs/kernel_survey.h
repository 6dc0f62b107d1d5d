/*
 * What all the frames of a boot say of the kernel that they are held against. One function of
 * another size shows another build, and then those whose sizes happen to fit prove nothing.
 */
#pragma once

#include "base/map.h"
#include "kernel/lookup.h"
#include "logs/kernel_line.h"
#include "logs/resolver.h"

/* A frame of the kernel's, in a batch. */
struct kernel_entry {
    uint64_t piece_number; /* where it ends */
    struct text end;       /* no characters of that piece, where its note goes */
    uint64_t line_number;  /* where it starts */

    struct kernel_frame frame;
    const struct log_entry *traced; /* a profiler's or a tracer's; NULL for the kernel's own */
    bool may_be_users;              /* it has only a name, and nothing says whose */
    struct text code;               /* in place of a frame: what follows "Code:" */
    uint16_t machine;
};

struct kernel_finding {
    uint32_t answers, fits;
    bool is_known;     /* by its name, at least */
    bool adds_nothing; /* for the caller to set, and so to spare itself the lookup */
};

/* All zero is an empty survey. */
struct kernel_survey {
    size_t fits;                 /* how many places do */
    size_t calls, missing_calls; /* before return addresses */
    bool has_slide;
    uint64_t slide;

    struct text_map refusals; /* by module, or by "" for the kernel; a position, plus one */
    struct string_list reasons;

    unsigned epoch;
    struct {
        struct kernel_finding *items;
        size_t count, capacity;
    } findings;
    struct number_map by_claim;
};

/* It may be used again. */
void kernel_survey_deinit(struct kernel_survey *survey);

/* Forgets the findings if they are many, or from an earlier epoch of the context. */
void kernel_survey_trim(struct kernel_survey *survey, unsigned epoch);

/* A place counts once. The finding lasts until the next call. */
struct kernel_finding *kernel_survey_add(struct kernel_survey *survey, struct kernel *kernel,
                                         const struct kernel_entry *entry);

/* Why the file of this module, or of the kernel itself, is another build; or NULL. */
const char *kernel_survey_refusal(const struct kernel_survey *survey, struct text module);

/* A tracer prints no size, so its frame must fit by its address, and by the call before it. */
bool kernel_answer_fits(const struct kernel_entry *entry, const struct kernel_answer *answer);
