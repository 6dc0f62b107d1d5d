/*
 * Infers the load bias of a position-independent file from its frames' run-time addresses alone.
 * The bias is a whole number of pages. At the right one, every return address follows a call, and
 * every logged name matches. With few frames in a large file several fit, and none is chosen.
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
