/* What a line of a log claims of a stack frame. Its texts borrow from the line. */
#pragma once

#include "base/text.h"

#define LOG_PAGE 4096 /* the smallest that an object is loaded by */

/* What a frame's number may count from. A form that cannot tell gives several. */
enum log_meaning {
    MEANS_ADDRESS = 1 << 0, /* the run-time address, which is the number if there is no other */
    MEANS_VADDR = 1 << 1,
    MEANS_FILE_OFFSET = 1 << 2,
    MEANS_FIRST_PAGE = 1 << 3, /* of the loaded object */
    MEANS_MAPPING = 1 << 4,    /* of the object's code */
    MEANS_TEXT = 1 << 5,       /* its .text section */
    MEANS_SYMBOL = 1 << 6,     /* there is only the symbol and its offset */
};

enum log_return {
    RETURN_NEVER,
    RETURN_AS_FOUND,
    RETURN_LESSENED, /* already moved back into its call */
    RETURN_EITHER,
};

/* How an answer is worded. */
enum log_style {
    STYLE_REMARK, /* " in f at a.c:1" after the frame */
    STYLE_ASIDE,  /* " <f at a.c:1>" after it, in the middle of other text */
    STYLE_PERF,
    STYLE_NAMES, /* its functions in its place, one a line */
    STYLE_FOLDED,
    STYLE_MARKUP_FRAME,
    STYLE_MARKUP_CODE,
    STYLE_MARKUP_DATA,
    STYLE_MARKUP_SYMBOL,
};

enum log_trait {
    FORM_SAMPLED = 1 << 0,       /* a profiler's: of many processes, and a bad walk is no news */
    FORM_LESSENS_ALL = 1 << 1,   /* even the place that a signal came to is printed less one */
    FORM_SKIPS_FAULT = 1 << 2,   /* below a trampoline may come the faulting function's caller */
    FORM_LISTS_MODULES = 1 << 3, /* earlier lines give its objects' build IDs */
    FORM_PLACES_FRAME_ABOVE = 1 << 4, /* it says more of the frame on the line before */
    FORM_LOADS_LOW = 1 << 5,      /* it loads the program itself, far below the usual addresses */
    FORM_REPEATS_PLACES = 1 << 6, /* once for each function that is inlined there */
};

struct log_scanner;
struct log_frame;

/* It is given the rest of the line and a frame with only its defaults, and leaves what follows. */
typedef bool log_parser(struct log_scanner *scanner, struct text *rest, struct log_frame *frame);

struct log_form {
    const char *name;
    char first;     /* the character that it is found by; 0 for a whole line */
    unsigned marks; /* its line has one of them */
    log_parser *parse;
    enum log_return is_return; /* unless the parser says otherwise */
    unsigned traits;
};

struct log_frame {
    const struct log_form *form;
    struct text text; /* all of it */

    struct text object, build_id; /* a path or only a name; either may be unknown */
    struct text title;            /* the words before the object, if it may be a process's title */
    uint64_t archive_offset;      /* where the object starts inside that file */

    struct text symbol; /* what the log calls the place, if anything */
    uint64_t symbol_offset;

    uint64_t number;
    uint64_t address;      /* or 0 */
    uint64_t mapping_size; /* or 0 */
    uint64_t depth;
    uint32_t line;  /* in the source, or 0 */
    uint32_t stack; /* the same for all frames of one stack */

    uint8_t meanings;
    uint8_t is_return; /* enum log_return */
    uint8_t style;     /* enum log_style */

    bool has_symbol_offset : 1, has_depth : 1;
    bool is_kernel : 1, is_deleted : 1;
    bool may_be_data : 1;
    bool may_be_exact : 1;      /* though its kind is a return address */
    bool may_be_trampoline : 1; /* by its looks, a signal handler returns to it */
    bool in_signal_stack : 1, fault_is_known : 1;
    bool is_unchecked : 1; /* it need not be part of a stack, so no call is asked for */
    bool is_answered : 1;  /* the log gives its source: it is only evidence for the others */
    bool is_inlined : 1;   /* perf says so */
    bool shows_habit : 1;  /* a release of its producer gives all such numbers one meaning */
    bool is_bare : 1;      /* a number that is part of no other form */

    /* It may be other text that looks like a frame, so a failure is not reported. */
    bool doubtful : 1;
};
