/* Holds one frame against one file: which reading of its number fits all else that it says. */
#pragma once

#include "logs/objects.h"

enum log_misfit {
    FITS,

    /* These say nothing of the file's build. */
    MISFIT_NO_OFFSETS,
    MISFIT_STRIPPED,
    MISFIT_AMBIGUOUS,
    MISFIT_NO_ADDRESS,
    MISFIT_PLANTED,

    /* A profiler's bad walk gives these too. */
    MISFIT_NO_CALL,
    MISFIT_NO_CODE,
    MISFIT_NO_NAME,

    /* Only another build does. */
    MISFIT_PAGE,
    MISFIT_MAPPING,
    MISFIT_SYMBOL,
    MISFIT_LINE,
    MISFIT_BIAS,
    MISFIT_COUNT,
};

#define FIRST_WEAK_MISFIT MISFIT_NO_CALL
#define FIRST_STRONG_MISFIT MISFIT_PAGE

/* A file that is right has far more frames that fit than stray ones. */
#define FITS_FOR_A_STRAY 3

struct log_finding {
    uint64_t vaddr;  /* of the frame's own number */
    int8_t step;     /* from there to what must be looked up */
    uint8_t misfit;  /* enum log_misfit */
    uint8_t meaning; /* the one that fits */
    uint8_t weight;  /* a wrong place would fit as well one time in two to this power */
    bool follows_call, is_trampoline;
};

/* Tries each meaning of its number. A run-time address has none in a file that can be moved. */
struct log_finding log_read_frame(struct log_object *object, const struct log_frame *frame);

struct log_finding log_try_vaddr(struct log_object *object, const struct log_frame *frame,
                                 uint64_t vaddr);

/* The object owns the message, and gives the same for all frames with that misfit. */
const char *log_explain_misfit(struct log_object *object, enum log_misfit misfit,
                               const struct log_frame *frame);
