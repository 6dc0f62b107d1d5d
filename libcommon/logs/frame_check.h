/* Holds one frame against one file: which reading of its number fits all else that it says. */
#pragma once

#include "logs/objects.h"

enum frame_mismatch {
    MATCHES,

    /* These say nothing of the file's build. */
    MISMATCH_NO_OFFSETS,
    MISMATCH_STRIPPED,
    MISMATCH_AMBIGUOUS,
    MISMATCH_BIAS_UNKNOWN,
    MISMATCH_FUNCTION_ENTRY,

    /* A profiler's bad walk gives these too. */
    MISMATCH_NO_CALL,
    MISMATCH_NO_CODE,
    MISMATCH_NO_NAME,

    /* Only another build does. */
    MISMATCH_PAGE,
    MISMATCH_MAPPING,
    MISMATCH_SYMBOL,
    MISMATCH_LINE,
    MISMATCH_NO_BIAS_FITS,
    MISMATCH_COUNT,
};

#define FIRST_WEAK_MISMATCH MISMATCH_NO_CALL
#define FIRST_STRONG_MISMATCH MISMATCH_PAGE

/* A file that is right has far more frames that fit than stray ones. */
#define MATCHES_PER_BAD_FRAME 3

struct frame_match {
    uint64_t vaddr;        /* of the frame's own number */
    int8_t lookup_delta;   /* from there to what must be looked up */
    uint8_t mismatch;      /* enum frame_mismatch */
    uint8_t number_kind;   /* the one that fits */
    uint8_t evidence_bits; /* a wrong place would fit as well one time in two to this power */
    bool follows_call, is_trampoline;
};

/* Tries each number_kind of its number. A run-time address has none in a file that can be moved. */
struct frame_match log_match_frame(struct log_object *object, const struct log_frame *frame);

struct frame_match log_match_vaddr(struct log_object *object, const struct log_frame *frame,
                                   uint64_t vaddr);

/* The object owns the message, and gives the same for all frames with that mismatch. */
const char *log_explain_mismatch(struct log_object *object, enum frame_mismatch mismatch,
                                 const struct log_frame *frame);
