/*
 * Finds where a position-independent file lay, from nothing but its frames' run-time addresses. It
 * was loaded by whole pages, and at the right page every return address follows a call, and every
 * name is in its place. Few frames in a large file leave that open, and then there is no answer.
 */
#pragma once

#include "logs/frame_check.h"

struct bias_query {
    struct log_object *object;
    const struct log_frame **frames; /* by address, and no two at the same */
    size_t count;
    bool is_named; /* the log says that they are all in this object */
};

enum bias_result { BIAS_FOUND, BIAS_AMBIGUOUS, BIAS_NONE_FITS };

/* True where Linux puts a position-independent program, and nothing else. */
bool log_is_program_address(uint64_t address);

enum bias_result log_find_bias(const struct bias_query *query, uint64_t *bias);
