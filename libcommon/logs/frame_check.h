/*
 * Checks one frame against one file. Each kind of number that the frame may have gives a vaddr,
 * which must agree with the rest of the frame: its symbol, its page offset, and a call before it.
 */
#pragma once

#include "logs/objects.h"

enum frame_mismatch {
    MATCHES,

    /* The frame cannot be placed, but the file may still be the right build. */
    MISMATCH_NO_OFFSETS,     /* a debug file cannot translate file offsets */
    MISMATCH_STRIPPED,       /* the symbol is missing, as it may be from a stripped file */
    MISMATCH_AMBIGUOUS,      /* several vaddrs match */
    MISMATCH_BIAS_UNKNOWN,   /* a run-time address in a position-independent file */
    MISMATCH_FUNCTION_ENTRY, /* a return address at the start of a function */

    /* Weak: another build gives these, but so does a profiler's bad unwind. */
    MISMATCH_NO_CALL,
    MISMATCH_NO_CODE,
    MISMATCH_NO_NAME,

    /* Strong: only another build gives these. */
    MISMATCH_PAGE,
    MISMATCH_MAPPING,
    MISMATCH_SYMBOL,
    MISMATCH_LINE,
    MISMATCH_NO_BIAS_FITS,
    MISMATCH_COUNT,
};

#define FIRST_WEAK_MISMATCH MISMATCH_NO_CALL
#define FIRST_STRONG_MISMATCH MISMATCH_PAGE

/* The right file has at least this many matching frames for each weak mismatch. */
#define MATCHES_PER_BAD_FRAME 3

struct frame_match {
    uint64_t vaddr;        /* of the number as it was logged */
    int8_t lookup_delta;   /* add it to `vaddr` to get the byte to symbolize */
    uint8_t mismatch;      /* enum frame_mismatch */
    uint8_t number_kind;   /* the one that matched */
    uint8_t evidence_bits; /* log2 of the odds against a chance match */
    bool follows_call, is_trampoline;
};

/* Tries each kind of number that the frame may have. */
struct frame_match log_match_frame(struct log_object *object, const struct log_frame *frame);

struct frame_match log_match_vaddr(struct log_object *object, const struct log_frame *frame,
                                   uint64_t vaddr);
