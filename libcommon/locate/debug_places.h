/* The sources of candidates.c that follow debug files' conventions. For this folder alone. */
#pragma once

#include "locate/candidates.h"
#include "locate/kernel_places.h"

/* What a source works with. */
struct gathering {
    struct candidates *candidates;
    struct search *search;
    struct context *context;
    const struct request *request;
    enum kernel_places where; /* for the source of a kernel's files */
};

static inline struct candidate *add_candidate(const struct gathering *gathering,
                                              enum candidate_kind kind, struct place place)
{
    struct candidate *candidate = ARRAY_PUSH(gathering->candidates);

    *candidate = (struct candidate){kind, place};
    return candidate;
}

void from_build_id_folders(const struct gathering *gathering);
void from_outside_root(const struct gathering *gathering);
void from_own_name(const struct gathering *gathering);
void from_debuglink(const struct gathering *gathering);
void from_altlink(const struct gathering *gathering);
void from_dwp_name(const struct gathering *gathering);
void from_dwo_name(const struct gathering *gathering);
