/* What a line of a log claims of a stack frame. Its texts borrow from the line. */
#pragma once

#include "base/text.h"

#define LOG_PAGE 4096 /* the smallest that an object is loaded by */

/* What a frame's number may count from. A form that cannot tell gives several. */
enum number_kind {
    NUMBER_IS_ADDRESS = 1 << 0, /* the run-time address, which is the number if there is no other */
    NUMBER_IS_VADDR = 1 << 1,
    NUMBER_IS_FILE_OFFSET = 1 << 2,
    NUMBER_FROM_FIRST_PAGE = 1 << 3, /* of the loaded object */
    NUMBER_FROM_MAPPING = 1 << 4,    /* of the object's code */
    NUMBER_FROM_TEXT = 1 << 5,       /* its .text section */
    NUMBER_FROM_SYMBOL = 1 << 6,     /* there is only the symbol and its offset */
};

enum pc_kind {
    PC_EXACT,
    PC_RETURN,
    PC_DECREMENTED, /* already moved back into its call */
    PC_MAYBE_DECREMENTED,
};

/* How an answer is worded. */
enum log_style {
    STYLE_APPEND,   /* " in f at a.c:1" after the frame */
    STYLE_BRACKETS, /* " <f at a.c:1>" after it, in the middle of other text */
    STYLE_PERF,
    STYLE_NAMES, /* its functions in its place, one a line */
    STYLE_FOLDED,
    STYLE_MARKUP_FRAME,
    STYLE_MARKUP_CODE,
    STYLE_MARKUP_DATA,
    STYLE_MARKUP_SYMBOL,
};

enum log_trait {
    FORM_SAMPLED = 1 << 0,         /* a profiler's: of many processes, and a bad walk is no news */
    FORM_DECREMENTS_ALL = 1 << 1,  /* even the place that a signal came to is printed less one */
    FORM_SKIPS_FAULT = 1 << 2,     /* below a trampoline may come the faulting function's caller */
    FORM_LISTS_MODULES = 1 << 3,   /* earlier lines give its objects' build IDs */
    FORM_CONTINUES_FRAME = 1 << 4, /* it says more of the frame on the line before */
    FORM_LOADS_LOW = 1 << 5,       /* it loads the program itself, far below the usual addresses */
    FORM_REPEATS_INLINED = 1 << 6, /* once for each function that is inlined there */
};

struct log_scanner;
struct log_frame;

/* It is given the rest of the line and a frame with only its defaults, and leaves what follows. */
typedef bool log_parser(struct log_scanner *scanner, struct text *rest, struct log_frame *frame);

struct log_form {
    const char *name;
    char first;        /* the character that it is found by; 0 for a whole line */
    unsigned keywords; /* its line has one of them */
    log_parser *parse;
    enum pc_kind pc_kind; /* unless the parser says otherwise */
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

    uint8_t number_kinds;
    uint8_t pc_kind; /* enum pc_kind */
    uint8_t style;   /* enum log_style */

    bool has_symbol_offset : 1, has_depth : 1;
    bool is_kernel : 1, is_deleted : 1;
    bool may_be_data : 1;
    bool may_be_exact : 1;      /* though its kind is a return address */
    bool may_be_trampoline : 1; /* by its looks, a signal handler returns to it */
    bool in_signal_stack : 1, fault_is_known : 1;
    bool needs_no_call : 1;      /* it need not be part of a stack, so no call is asked for */
    bool has_source : 1;         /* the log gives its source: it is only evidence for the others */
    bool is_inlined : 1;         /* perf says so */
    bool shares_number_kind : 1; /* a release of its producer gives all such numbers one number_kind
                                  */
    bool is_bare : 1;            /* a number that is part of no other form */

    /* It may be other text that looks like a frame, so a failure is not reported. */
    bool may_be_prose : 1;
};
